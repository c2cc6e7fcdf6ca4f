// Lays the bytes of `strings` end to end; `ends` holds where each row stops. Writes bytes
// `begin..end` of one output segment, whose byte 0 is byte `origin` of the whole.
// A thread writes 128 bytes, with a binary search for each row that it enters.
#include "lib/rows.wgsl"

param origin: u64;
param begin: u32;
param end: u32;
var<storage, read_write> out: array<u32>;

// The first row from `least` on that ends after `byte`.
fn row_of(byte: u64, least: u32) -> u32 {
    var low = least;
    var high = select(params.rows - 1u, low, u64(ends_get(low)) > byte);
    while low < high {
        let middle = (low + high) / 2u;
        if u64(ends_get(middle)) <= byte {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return low;
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) thread: vec3<u32>) {
    let first = params.begin / 4u * 4u + thread.x * 128u;
    let end = min(first + 128u, params.end);
    var next_row = 0u;
    var view = vec4(0u);
    var taken = 0u;
    var at = max(first, params.begin);
    while at < end {
        if taken == view.x {
            let row = row_of(params.origin + u64(at), next_row);
            view = strings_get(row);
            taken = view.x - u32(u64(ends_get(row)) - params.origin - u64(at));
            next_row = row + 1u;
        }
        let count = min(min(4u - at % 4u, end - at), view.x - taken);
        out[at / 4u] = insertBits(out[at / 4u], strings_bytes(view, taken), at % 4u * 8u, count * 8u);
        at += count;
        taken += count;
    }
}
