// The running state of `op` over the input `items`, for the kernels of ops/cumulative/. A state is
// 128 bits, all zero before the first value. Each op defines `state_of(value)`, `combine(a, b)` and
// `result_of(state)`, if there is a type `result`. If `of_states`, the items are themselves states. If
// it `has_heads`, a row whose entry of `heads` is not zero starts afresh. Nothing here loops.
#from "lib/types.wgsl" import value_functions
#include "lib/rows.wgsl"
#include "lib/f64.wgsl"
#include "lib/extended.wgsl"
#set has_result = result is defined and not of_states
#if result is defined
${value_functions(result)}
#endif

param has_heads: u32;

alias State = vec4<u32>;
// The rows of one thread.
const BLOCK = 32u;

fn to_u128(state: State) -> U128 { return U128(join64(state.z, state.w), join64(state.x, state.y)); }
fn to_state(wide: U128) -> State { return vec4(split64(wide.low), split64(wide.high)); }
fn is_below(a: U128, b: U128) -> bool { return a.high < b.high || (a.high == b.high && a.low < b.low); }

#if op in ["float_sum", "float_product"]
#include "lib/running_floats.wgsl"

#elif op == "extreme"
// The state is the greatest key so far. A NaN has the key 0, which no number has.
// For the least value, a one for each bit of an item, up to 64; or else zero.
param flip: u64;

fn combine(a: State, b: State) -> State { return select(a, b, is_below(to_u128(a), to_u128(b))); }

#if items.bits == 128
fn state_of(value: State) -> State { return value ^ vec4(0u, 0u, 0u, 0x80000000u) ^ vec4(u32(params.flip)); }
fn result_of(state: State) -> State { return state_of(state); }
#else
fn state_of(value: items_t) -> State { return to_state(U128(0lu, select(items_order(value) ^ params.flip, 0lu, items_is_nan(value)))); }
#if has_result
fn result_of(state: State) -> result_t { return result_t(items_from_order(to_u128(state).low ^ params.flip)); }
#endif
#endif

#elif op == "product"
// The state is the wrapped product less one.
fn combine(a: State, b: State) -> State {
    return to_state(U128(0lu, (to_u128(a).low + 1lu) * (to_u128(b).low + 1lu) - 1lu));
}

#if not of_states
fn state_of(value: items_t) -> State { return to_state(U128(0lu, items_widen(value) - 1lu)); }
fn result_of(state: State) -> u64 { return to_u128(state).low + 1lu; }
#endif

#else
fn combine(a: State, b: State) -> State { return to_state(add_u128(to_u128(a), to_u128(b))); }

#if items.bits == 128
fn state_of(value: State) -> State { return value; }
#else
fn state_of(value: items_t) -> State {
    let words = split64(items_widen(value));
    return vec4(words, vec2(sign_fill(words.y)));
}
#endif
#if has_result
fn result_of(state: State) -> result_t { return ${"state" if result.bits == 128 else "result_t(to_u128(state).low & result_MASK)"}; }
#endif
#endif

// What a row holds. A thread reads four before it uses any, so that they come in one
// memory transaction.
struct Row {
    item: items_t,
    is_valid: bool,
    is_head: bool,
}

// A row past the end reads as the last.
fn read_row(row: u32) -> Row {
    let at = min(row, params.rows - 1u);
    return Row(items_get(at), items_valid(at), params.has_heads != 0u && heads_get(at) != 0lu);
}

// The state after `row`, from the state before it.
fn advance(before: State, row: Row) -> State {
    let row_state = ${"row.item" if of_states else "state_of(row.item)"};
    return combine(select(before, State(), row.is_head), select(State(), row_state, row.is_valid));
}
