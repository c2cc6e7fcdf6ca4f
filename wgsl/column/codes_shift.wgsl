// Adds each chunk's shift to its dictionary `codes`, and stores them at the output's width.
#include "lib/map.wgsl"
#include "lib/chunks.wgsl"

fn value(row: u32) -> Out {
    return Out(select(0lu, codes_widen(codes_get(row)) + chunk_shift(row), codes_valid(row)));
}
