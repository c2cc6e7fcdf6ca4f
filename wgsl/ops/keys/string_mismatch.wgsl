// Finds how far the strings that still tie agree. Row r pairs `earlier` with `later`, unless
// `starts` says that they do not tie. Raises `nearest` to the complement of the first position
// from `depth` on, to within a word, at which some pair differs; it stays zero if none does.
// A pair that agrees for 2,048 words counts as differing there.
#include "lib/each_row.wgsl"

param depth: u32;
var<storage, read_write> nearest: atomic<u32>;

fn visit(row: u32) {
    if starts_get(row) == 1u || !later_valid(row) {
        return;
    }
    let a = earlier_get(row);
    let b = later_get(row);
    let known = ~atomicLoad(&nearest);
    let shared_bytes = min(a.x, b.x);
    let end = min(min(shared_bytes, known), params.depth + 8192u);
    var at = params.depth;
    while at < end && earlier_bytes(a, at) == later_bytes(b, at) {
        at += 4u;
    }
    let identical = a.x == b.x && at >= shared_bytes;
    at = min(at, shared_bytes);
    if !identical && at < known {
        atomicMax(&nearest, ~at);
    }
}
