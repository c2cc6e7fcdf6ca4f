// A workgroup a digit: replaces `counts[digit][block]` by the count in earlier blocks, and writes
// the digit's total after the last digit's blocks. Loops once for every 256 blocks.
#include "lib/scan.wgsl"

param blocks: u32;
var<storage, read_write> counts: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) digit: vec3<u32>, thread: Thread) {
    let each = (params.blocks + 255u) / 256u;
    let first = digit.x * params.blocks + position(thread) * each;
    let end = min(first + each, (digit.x + 1u) * params.blocks);
    var own = 0u;
    for (var at = first; at < end; at++) {
        own += counts[at];
    }
    let sums = workgroup_scan(thread, own);
    var before = sums.x;
    for (var at = first; at < end; at++) {
        let count = counts[at];
        counts[at] = before;
        before += count;
    }
    if position(thread) == 0u {
        counts[256u * params.blocks + digit.x] = sums.y;
    }
}
