// One pass of a multiway merge sort by ranking. The rows are in sorted runs of `run_rows`, and each
// `fan_in` runs become one: a row finds its place by a binary search in each of them. The searches
// of a row are shared by `2^sharing_bits` threads.
//
// Keys are planes, the least significant first, or `strings` of at most 32 words, with nulls last.
#include "lib/rows.wgsl"

param run_rows: u32;
param fan_in: u32;
param sharing_bits: u32;
// Whether to write each row's number of lesser rows, which ties share, instead of the stable order.
param gives_ranks: u32;
// The order after the pass before. It is not read while the runs are single rows.
var<storage, read> order: array<u32>;
var<storage, read_write> out: array<u32>;
var<workgroup> counts: array<atomic<u32>, 256>;

#if columns
fn precedes(other: u32, row: u32, if_tied: bool) -> bool {
    var is_before = if_tied;
#for c in columns
    is_before = select(${c.name}_get(other) < ${c.name}_get(row), is_before, ${c.name}_get(other) == ${c.name}_get(row));
#endfor
    return is_before;
}
#else
fn precedes(other: u32, row: u32, if_tied: bool) -> bool {
    let valid = vec2(strings_valid(other), strings_valid(row));
    if !all(valid) {
        return select(valid.x, if_tied, valid.x == valid.y);
    }
    let a = strings_get(other);
    let b = strings_get(row);
    for (var at = 0u; at < min(a.x, b.x); at += 4u) {
        let words = vec2(strings_bytes(a, at), strings_bytes(b, at));
        if words.x != words.y {
            return swap_bytes(words.x) < swap_bytes(words.y);
        }
    }
    return select(a.x < b.x, if_tied, a.x == b.x);
}
#endif

fn row_at(position: u32) -> u32 {
    if params.run_rows == 1u {
        return position;
    }
    return order[position];
}

// How many rows of the run that begins at `start` come before `row`.
fn count_before(row: u32, start: u32) -> u32 {
    var low = start;
    var high = min(start + params.run_rows, params.rows);
    while low < high {
        let middle = (low + high) >> 1u;
        let other = row_at(middle);
        if precedes(other, row, params.gives_ranks == 0u && other < row) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low - start;
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let slot = thread >> params.sharing_bits;
    let turn = thread - (slot << params.sharing_bits);
    let position = ((group.x * 256u) >> params.sharing_bits) + slot;
    let row = row_at(min(position, params.rows - 1u));
    let merged_rows = params.run_rows * params.fan_in;
    let first = position & ~(merged_rows - 1u);
    let end = select(0u, min(first + merged_rows, params.rows), position < params.rows);

    atomicStore(&counts[thread], 0u);
    workgroupBarrier();
    var count = 0u;
    for (var start = first + turn * params.run_rows; start < end; start += params.run_rows << params.sharing_bits) {
        count += count_before(row, start);
    }
    atomicAdd(&counts[slot], count);
    workgroupBarrier();
    if turn == 0u && position < params.rows {
        let place = first + atomicLoad(&counts[slot]);
        if params.gives_ranks == 0u {
            out[place] = row;
        } else {
            out[row] = place;
        }
    }
}
