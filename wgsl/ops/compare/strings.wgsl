// Compares strings `left` and `right` (with `broadcast`, its one row) by bytes, as -1, 0 or 1.
// One launch reads bytes `begin..end`, at most 1,024 words a row. A pair that is equal that far and
// goes on gives 0 and sets `unfinished`; the next launch keeps the pairs that are decided.
#include "lib/map.wgsl"

param begin: u32;
param end: u32;
var<storage, read_write> unfinished: atomic<u32>;

fn right_row(row: u32) -> u32 {
    return ${"0u" if broadcast else "row"};
}

fn valid(row: u32) -> bool {
    return left_valid(row) & right_valid(right_row(row));
}

fn sign_of(a: u32, b: u32) -> u32 {
    return u32(a > b) - u32(a < b);
}

fn value(row: u32) -> u32 {
    if !valid(row) {
        return 0u;
    }
    if params.begin > 0u && previous(row) != 0u {
        return previous(row);
    }
    let a = left_get(row);
    let b = right_get(right_row(row));
    let shared_bytes = min(a.x, b.x);
    for (var at = params.begin; at < min(shared_bytes, params.end); at += 4u) {
        let order = sign_of(swap_bytes(left_bytes(a, at)), swap_bytes(right_bytes(b, at)));
        if order != 0u {
            return order;
        }
    }
    if shared_bytes > params.end {
        atomicStore(&unfinished, 1u);
        return 0u;
    }
    return sign_of(a.x, b.x);
}
