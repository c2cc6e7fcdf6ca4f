// Writes 32-bit `source` values at distinct `indices`, for those in one output segment.
#include "lib/each_row.wgsl"

param out_first: u32;
param out_rows: u32;
var<storage, read_write> out: array<u32>;

fn visit(row: u32) {
    let at = indices_get(row) - params.out_first;
    if at < params.out_rows {
        out[at] = source_get(row);
    }
}
