// Counts the values below a formula's first result in the rows of a sorted column from its second
// result up to its third. One launch sees rows `sorted_first..sorted_end` of that column, and adds
// to what earlier ones counted. Each row makes a binary search of at most 28 steps.
#include "lib/program/operands.wgsl"
#include "lib/each_row.wgsl"

param sorted_first: u32;
param sorted_end: u32;
param or_equal: u32;
param out_offset: u32;
var<storage, read_write> out_values: array<u32>;

fn visit(row: u32) {
    let operands = evaluate(row);
    let first = clamp(operands.v1, params.sorted_first, params.sorted_end) - params.sorted_first;
    var low = first;
    var high = select(0u, clamp(operands.v2, params.sorted_first, params.sorted_end) - params.sorted_first, operands.v1_valid);
    while low < high {
        let middle = (low + high) / 2u;
        let other = sorted_get(middle);
        if other < operands.v0 || (other == operands.v0 && params.or_equal == 1u) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    var count = low - first;
    if params.sorted_first > 0u {
        count += out_values[params.out_offset + row];
    }
    out_values[params.out_offset + row] = count;
}
