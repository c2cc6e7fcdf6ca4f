// Copies `mask` into aligned 32-bit words, with zeros for nulls and after the last row.
// A thread writes one word.
#include "lib/rows.wgsl"

param out_offset: u32;
var<storage, read_write> out: array<u32>;

#macro bits_of(buffer)
fn ${buffer}_bits(bit: u32, count: u32) -> u32 {
    var word = ${buffer}[bit / 32u] >> (bit % 32u);
    if bit % 32u + count > 32u {
        word |= ${buffer}[bit / 32u + 1u] << (32u - bit % 32u);
    }
    return extractBits(word, 0u, count);
}
#endmacro
${bits_of("mask_values")}
#if mask.nullable
${bits_of("mask_validity")}
#endif

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) thread: vec3<u32>) {
    let first = thread.x * 32u;
    if first >= params.rows {
        return;
    }
    let count = min(32u, params.rows - first);
    var word = mask_values_bits(params.mask_offset + first, count);
#if mask.nullable
    if params.mask_validity_mask != 0u {
        word &= mask_validity_bits(params.mask_validity_offset + first, count);
    }
#endif
    out[params.out_offset + thread.x] = word;
}
