// Raises `error` to the complement of the first row whose index is not below `limit`.
#include "lib/each_row.wgsl"

param limit: u32;
var<storage, read_write> error: atomic<u32>;

fn visit(row: u32) {
    if indices_valid(row) && indices_widen(indices_get(row)) >= u64(params.limit) {
        atomicMax(&error, ~(params.first_row + row));
    }
}
