// Stands in for wgsl/ops/sort/histogram.wgsl: counts the 8-bit digit at `shift` of `keys` in each
// block of `block_rows` rows, a threadgroup a block. A thread loops once for every 1,024 rows.
//
// What WGSL cannot say: four keys come in one 16-byte load from any row, and there are exactly
// eight SIMD groups, so each counts in a table of its own. One vote lets a SIMD group whose 128
// rows share a digit, as in sorted or skewed keys, count them with one atomic.
#include <metal_stdlib>
using namespace metal;

struct Params {
    uint rows;
    uint first_row;
    uint keys_offset;
    uint shift;
    uint block_rows;
};

constant uint SIMD_GROUPS = 8;

static void count(threadgroup atomic_uint* tally, uint digit, uint rows) {
    atomic_fetch_add_explicit(tally + digit, rows, memory_order_relaxed);
}

[[max_total_threads_per_threadgroup(256)]]
kernel void sort_histogram(
    constant Params& params [[buffer(0)]],
    const device uint* keys_values [[buffer(1)]],
    device uint* counts [[buffer(2)]],
    uint block [[threadgroup_position_in_grid]],
    uint simd [[simdgroup_index_in_threadgroup]],
    uint lane [[thread_index_in_simdgroup]]) {
    threadgroup atomic_uint tallies[SIMD_GROUPS * 256];
    threadgroup atomic_uint* tally = tallies + simd * 256;
    for (uint digit = lane; digit < 256; digit += 32) {
        atomic_store_explicit(tally + digit, 0u, memory_order_relaxed);
    }
    simdgroup_barrier(mem_flags::mem_threadgroup);

    const uint start = block * params.block_rows;
    const uint rows = min(params.block_rows, params.rows - start);
    const device uint* keys = keys_values + params.keys_offset + start;
    // Whole runs of 128 rows, so that every lane of a SIMD group takes each step.
    const uint whole = rows / 128 * 128;
    const uint me = simd * 32 + lane;
    // The next keys load while these are counted.
    uint4 next = uint4(0u);
    if (4 * me < whole) {
        next = uint4(*reinterpret_cast<const device packed_uint4*>(keys + 4 * me));
    }
    for (uint row = 4 * me; row < whole; row += 1024) {
        const uint4 four = next;
        if (row + 1024 < whole) {
            next = uint4(*reinterpret_cast<const device packed_uint4*>(keys + row + 1024));
        }
        const uint a = (four.x >> params.shift) & 255, b = (four.y >> params.shift) & 255;
        const uint c = (four.z >> params.shift) & 255, d = (four.w >> params.shift) & 255;
        const uint first = simd_broadcast_first(a);
        if (simd_all(a == first && b == first && c == first && d == first)) {
            if (lane == 0) {
                count(tally, first, 128);
            }
        } else {
            count(tally, a, 1);
            count(tally, b, 1);
            count(tally, c, 1);
            count(tally, d, 1);
        }
    }
    if (whole + me < rows) {
        count(tally, (keys[whole + me] >> params.shift) & 255, 1);
    }
    threadgroup_barrier(mem_flags::mem_threadgroup);

    uint total = 0;
    for (uint group = 0; group < SIMD_GROUPS; group++) {
        total += atomic_load_explicit(tallies + group * 256 + me, memory_order_relaxed);
    }
    counts[block * 256 + me] = total;
}
