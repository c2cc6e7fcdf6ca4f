// Extends the integers of `source`, which all fit a signed 64-bit one, to the output's width.
#include "lib/map.wgsl"

fn value(row: u32) -> Out {
    let wide = source_widen(source_get(row));
#if out.bits == 128
    return vec4(split64(wide), vec2(0u - u32(wide >> 63u)));
#else
    return wide;
#endif
}
