// A key that orders `strings` by their seven bytes from `depth` on: those bytes, then one more
// than the number that are left, up to eight. A null is zero.
#include "lib/map.wgsl"

param depth: u32;

fn value(row: u32) -> u64 {
    if !strings_valid(row) {
        return 0lu;
    }
    let view = strings_get(row);
    let left = min(view.x - min(view.x, params.depth), 8u);
    let tail = swap_bytes(low_bytes(strings_bytes(view, params.depth + 4u), 3u));
    return join64(tail | (left + 1u), swap_bytes(strings_bytes(view, params.depth)));
}
