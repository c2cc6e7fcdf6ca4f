// The up-sweep of a reduce-then-scan: folds each block of `items` into its entry of `totals`, and
// if it `has_heads` notes in `total_heads` whether the block has one. A thread takes one block of 32
// rows.
#include "lib/running.wgsl"

param totals_offset: u32;
var<storage, read_write> totals: array<State>;
param total_heads_offset: u32;
var<storage, read_write> total_heads: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) thread: vec3<u32>) {
    let first = thread.x * BLOCK;
    if first >= params.rows {
        return;
    }
    var state = State();
    var has_head = false;
    for (var row = first; row < min(first + BLOCK, params.rows); row += 4u) {
#for i in range(4)
        let row${i} = read_row(row + ${i}u);
#endfor
#for i in range(4)
        state = select(state, advance(state, row${i}), row + ${i}u < params.rows);
        has_head |= row${i}.is_head;
#endfor
    }
    totals[params.totals_offset + thread.x] = state;
    if params.has_heads != 0u {
        total_heads[params.total_heads_offset + thread.x] = u32(has_head);
    }
}
