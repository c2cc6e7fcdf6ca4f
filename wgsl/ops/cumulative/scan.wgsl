// The down-sweep of a reduce-then-scan: goes through each block of `items` from its entry of
// `carried`, the state before the block. Writes the result after each row, null or not; or, if the
// items are states, the state before each. A thread takes one block of 32 rows, which is whole
// words of `out`.
#include "lib/running.wgsl"
#set per_word = [32 // result.bits, 1] | max

param out_offset: u32;
var<storage, read_write> out: array<result_t>;

#if checked
// Raised if a sum is `limit` or more in magnitude. The first such sum cannot wrap back below it.
var<storage, read_write> error: atomic<u32>;
param limit: vec4<u32>;
#endif

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) thread: vec3<u32>) {
    let first = thread.x * BLOCK;
    if first >= params.rows {
        return;
    }
    let end = min(first + BLOCK, params.rows);
    var state = carried_get(thread.x);
    var word = result_t();
    for (var row = first; row < end; row += 4u) {
#for i in range(4)
        let row${i} = read_row(row + ${i}u);
#endfor
#for i in range(4)
#if of_states
        word = state;
#endif
        state = select(state, advance(state, row${i}), row + ${i}u < end);
#if per_word > 1
        word = select(word, 0u, (row + ${i}u) % ${per_word}u == 0u) | (result_of(state) << ((row + ${i}u) % ${per_word}u * ${result.bits}u));
#elif not of_states
        word = result_of(state);
#endif
        let word${i} = word;
#if checked
        if !is_below(to_u128(select(state, negate128(state), state.w >= 0x80000000u)), to_u128(params.limit)) {
            atomicStore(&error, 1u);
        }
#endif
#endfor
#for i in range(4)
        if row + ${i}u < end && ((row + ${i + 1}u) % ${per_word}u == 0u || row + ${i + 1}u == end) {
            out[(params.out_offset + row + ${i}u) / ${per_word}u] = word${i};
        }
#endfor
    }
}
