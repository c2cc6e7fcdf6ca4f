// Both ends of a prefix sum of `items`: the lengths of strings, signed lengths, or the set bits of words.
// Without `out_bits`, writes the sum of each tile of 4,096 rows. With it, finds the sum of the
// tiles before and writes each row's inclusive sum. A thread takes 16 adjacent rows.
#from "lib/types.wgsl" import stored
#include "lib/rows.wgsl"
#include "lib/scan.wgsl"

param first_tile: u32;
var<storage, read_write> tiles: array<u64>;
#if out_bits
param out_offset: u32;
// If it is not zero, this is the number of tiles, at most 256, and `tiles` has their sums as they were
// written. Otherwise scan_totals.wgsl has replaced each by the sum of those before it.
param unscanned_tiles: u32;
var<storage, read_write> total: u64;
var<storage, read_write> out: array<${stored(out_bits)}>;
#endif

fn item(row: u32) -> u64 {
#if items.kind == "string"
    return u64(select(0u, items_get(row).x, items_valid(row)));
#elif items.kind == "signed"
    return u64(select(0u, items_get(row), items_valid(row)));
#else
    return u64(countOneBits(items_get(row)));
#endif
}

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, thread: Thread) {
    let first = group.x * 4096u + position(thread) * 16u;
    let end = min(first + 16u, params.rows);
    var thread_sum = 0lu;
    for (var row = first; row < end; row++) {
        thread_sum += item(row);
    }
    let sums = workgroup_scan64(thread, thread_sum);
#if out_bits
    let tile = params.first_tile + group.x;
    var earlier = 0lu;
    if params.unscanned_tiles == 0u {
        earlier = tiles[tile];
    } else {
        if position(thread) < tile {
            earlier = tiles[position(thread)];
        }
        earlier = workgroup_scan64(thread, earlier).total;
        if tile + 1u == params.unscanned_tiles && position(thread) == 0u {
            total = earlier + sums.total;
        }
    }
    var running = earlier + sums.before;
    for (var row = first; row < end; row++) {
        running += item(row);
        out[params.out_offset + row] = ${stored(out_bits)}(running);
    }
#else
    if position(thread) == 0u {
        tiles[params.first_tile + group.x] = sums.total;
    }
#endif
}
