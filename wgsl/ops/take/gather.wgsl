// Reads `source` at `indices`. One launch sees one segment of the source, rows
// `source_first..source_first + source_rows`; with `resume` the other rows keep what earlier
// launches gave them. A null or out-of-range index gives zero, and null if the output can hold it.
#include "lib/map.wgsl"

param source_first: u32;
param source_rows: u32;

// The row in this segment, or `source_rows` if it is not there.
fn source_row(row: u32) -> u32 {
    let index = indices_widen(indices_get(row)) - u64(params.source_first);
    return select(params.source_rows, u32(index), indices_valid(row) & (index < u64(params.source_rows)));
}

fn value(row: u32) -> Out {
    let at = source_row(row);
    let here = at < params.source_rows;
    return select(${"previous(row)" if resume else "Out()"}, source_get(select(0u, at, here)), here);
}

#if out.nullable
fn valid(row: u32) -> bool {
    let at = source_row(row);
    let here = at < params.source_rows;
    return select(${"previous_valid(row)" if resume else "false"}, source_valid(select(0u, at, here)), here);
}
#endif
