// The bytes behind string views. The data buffers lie end to end in up to eight pages, and
// `starts` gives each buffer's address there.

#macro heap(name, pages)
param ${name}_page_words: u32;
var<storage, read> ${name}_starts: array<u64>;
#for page in range(pages)
var<storage, read> ${name}_page${page}: array<u32>;
#endfor

fn ${name}_heap_word(address: u32) -> u32 {
    var at = address;
#for page in range(pages - 1)
    if at < params.${name}_page_words { return ${name}_page${page}[at]; }
    at -= params.${name}_page_words;
#endfor
    return ${name}_page${pages - 1}[at];
}

// Four bytes from position `at` of the `size` bytes at `offset` of a data buffer; zero past the end.
fn ${name}_heap_bytes(buffer: u32, offset: u32, size: u32, at: u32) -> u32 {
    if at >= size {
        return 0u;
    }
    let address = ${name}_starts[buffer] + u64(offset) + u64(at);
    let skipped = u32(address) % 4u;
    var word = ${name}_heap_word(u32(address >> 2u)) >> (8u * skipped);
    if skipped > 0u && size - at > 4u - skipped {
        word |= ${name}_heap_word(u32(address >> 2u) + 1u) << (32u - 8u * skipped);
    }
    return low_bytes(word, size - at);
}

// Four bytes from position `at` of a string, the first one lowest; zero past the end.
fn ${name}_bytes(view: vec4<u32>, at: u32) -> u32 {
    if view.x > 12u {
        return ${name}_heap_bytes(view.z, view.w, view.x, at);
    }
    let pair = select(select(vec2(view.w, 0u), view.zw, at < 8u), view.yz, at < 4u);
    return low_bytes(u32(join64(pair.x, pair.y) >> (8u * (at % 4u))), view.x - min(at, view.x));
}
#endmacro
