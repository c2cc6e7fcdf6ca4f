// Measures and writes new strings, for src/function/lower/assemble.rs. Their heap starts as zeros,
// and its views see it as overlapping buffers that begin every 2^30 bytes.

fn text_view_at(memory: Memory, address: u64, size: u32) -> vec4<u32> {
    return view_of(text_at(memory, address, size), 0u, size, vec2(u32(address >> 30u), u32(address) & 0x3fffffffu));
}

// The view of the same string in a copy of `memory` that begins `shift` bytes into a new heap.
fn text_view_moved(view: vec4<u32>, memory: Memory, shift: u64) -> vec4<u32> {
    if view.x <= 12u {
        return view;
    }
    let address = buffer_address(memory, view.z) + u64(view.w) + shift;
    return vec4(view.x, view.y, u32(address >> 30u), u32(address) & 0x3fffffffu);
}

// Bytes in the other case, their number, and how many they replace.
struct Recased {
    bytes: u32,
    written: u32,
    read: u32,
}

// Changes up to four ASCII characters, of which the 26 from `first` are letters, or one other.
fn recase(bytes: u32, left: u32, table: Memory, first: u32) -> Recased {
    let ascii = min(min(countTrailingZeros(bytes & 0x80808080u) / 8u, 4u), left);
    if ascii > 0u {
        let ascii_bytes = low_bytes(bytes, ascii);
        let letters = (ascii_bytes + (128u - first) * 0x01010101u) & ~(ascii_bytes + (102u - first) * 0x01010101u) & 0x80808080u;
        return Recased(ascii_bytes ^ (letters >> 2u), ascii, ascii);
    }
    let character = decode_character(bytes);
    var code = character.x;
    if code < 128u * 1024u {
        code += memory_word(table, memory_word(table, code / 128u) + code % 128u);
    }
    if code < 0x80u {
        return Recased(code, 1u, character.y);
    }
    let width = 2u + u32(code >= 0x800u) + u32(code >= 0x10000u);
    // The last byte lowest, each with six bits of the code point.
    let spread = (code & 0x3fu) | ((code & 0xfc0u) << 2u) | ((code & 0x3f000u) << 4u) | ((code & 0xfc0000u) << 6u);
    return Recased(swap_bytes((spread | 0x80808080u) << (32u - 8u * width)) | ((0xf00u >> width) & 0xffu), width, character.y);
}

// The body of a fold over the recased pieces. The state holds the bytes written and the bytes read.
#macro recasing(action)
    let text = open_text(view, memory);
    let table = open_table(cases);
    var progress = state.xy;
    for (var step = 0u; step < WINDOW && progress.y < view.x; step++) {
        let piece = recase(text_bytes(text, progress.y), view.x - progress.y, table, first);
        ${action}
        progress += vec2(piece.written, piece.read);
    }
    return vec4(progress, 0u, u32(progress.y >= view.x));
#endmacro

fn text_recased_length(state: vec4<u32>, view: vec4<u32>, memory: Memory, cases: Memory, first: u32) -> vec4<u32> {
${recasing("")}
}

#if formula.written_pages
// Marks a routine that writes to the new heap.
alias Target = u32;

param written_page_words: u32;
#for page in range(formula.written_pages)
var<storage, read_write> written_page${page}: array<atomic<u32>>;
#endfor

fn put_word(address: u32, word: u32) {
    if word == 0u {
        return;
    }
    var at = address;
#for page in range(formula.written_pages)
    if at < params.written_page_words {
        atomicOr(&written_page${page}[at], word);
        return;
    }
    at -= params.written_page_words;
#endfor
}

// Strings share words, so bytes are added to what is there. Writing twice changes nothing.
fn put_bytes(address: u64, bytes: u32) {
    let words = split64(u64(bytes) << (8u * (u32(address) % 4u)));
    put_word(u32(address >> 2u), words.x);
    put_word(u32(address >> 2u) + 1u, words.y);
}

fn text_write_recased(state: vec4<u32>, view: vec4<u32>, memory: Memory, cases: Memory, first: u32, heap: Target, start: u64) -> vec4<u32> {
${recasing("put_bytes(start + u64(progress.x), piece.bytes);")}
}

// A fold that copies a string; the state's second word is the position.
fn text_write(state: vec4<u32>, view: vec4<u32>, memory: Memory, heap: Target, start: u64) -> vec4<u32> {
    var reader = read_from(open_text(view, memory), state.y);
    for (var step = 0u; step < WINDOW && reader.at < view.x; step++) {
        let address = start + u64(reader.at);
        put_bytes(address, read_bytes(&reader));
    }
    return vec4(0u, reader.at, 0u, u32(reader.at >= view.x));
}
#endif
