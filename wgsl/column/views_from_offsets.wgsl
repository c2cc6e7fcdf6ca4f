// Builds string views from each row's offsets, `starts` and `ends`. The views see the heap as
// overlapping buffers that begin every 2^30 bytes.
#from "lib/heap.wgsl" import heap
#include "lib/map.wgsl"
#include "lib/chunks.wgsl"
${heap("text", pages)}

fn value(row: u32) -> vec4<u32> {
    let size = u32(ends_get(row) - starts_get(row));
    let address = u64(starts_get(row)) + chunk_shift(row);
    let buffer = u32(address >> 30u);
    let offset = u32(address) & 0x3fffffffu;
    var view = vec4(size, text_heap_bytes(buffer, offset, size, 0u), buffer, offset);
    if size <= 12u {
        view.z = text_heap_bytes(buffer, offset, size, 4u);
        view.w = text_heap_bytes(buffer, offset, size, 8u);
    }
    return view;
}
