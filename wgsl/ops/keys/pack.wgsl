// Adds one field of `source` to a 32-bit plane of the packed key: the field's bits from `right`
// up land at bit `left`. With `resume` the plane already holds other fields. The `source`
// of the `part` "null" is a validity bitmap.
#include "lib/map.wgsl"
#include "lib/sort_key.wgsl"

param right: u32;
param left: u32;
// The plane's bits.
param mask: u32;
// The field is ((key >> shift) - least), counted down from `most` if `descending`.
param shift: u32;
param least: u64;
param most: u64;
param descending: u32;

fn value(row: u32) -> u32 {
#if part == "null"
    let key = u64(source_get(row) ^ 1u);
#elif part == "low"
    let key = sort_key(source_get(row)) ^ SIGN64;
#elif part == "high"
    let key = join64(source_get(row).z, source_get(row).w) ^ SIGN64;
#else
    let key = sort_key(source_get(row));
#endif
    let ascending = (key >> params.shift) - params.least;
    var field = select(ascending, params.most - ascending, params.descending == 1u);
    field = select(0lu, field, source_valid(row));
    return ((u32(field >> params.right) << params.left) & params.mask)${" | previous(row)" if resume else ""};
}
