// Random access to the bytes of strings and tables. Reading past an end is harmless, because every
// access is bounds-checked and what it gives is masked.
#from "lib/heap.wgsl" import heap

// The most steps of one call of a fold; see src/function/lower/fold.rs.
const WINDOW = 1024u;
const LITERALS = 0xffffffffu;

// One of the heaps, or the literals, from word `base` on.
struct Memory {
    heap: u32,
    base: u32,
}

var<storage, read> literals: array<u32>;
#for pages in formula.heaps
${heap("h" ~ loop.index0, pages)}
#endfor

fn memory_word(memory: Memory, index: u32) -> u32 {
#for pages in formula.heaps
    if memory.heap == ${loop.index0}u { return h${loop.index0}_heap_word(memory.base + index); }
#endfor
    return literals[memory.base + index];
}

fn buffer_address(memory: Memory, buffer: u32) -> u64 {
#for pages in formula.heaps
    if memory.heap == ${loop.index0}u { return h${loop.index0}_starts[buffer]; }
#endfor
    return 0lu;
}

// The words of the first buffer.
fn open_table(memory: Memory) -> Memory {
    return Memory(memory.heap, memory.base + u32(buffer_address(memory, 0u) >> 2u));
}

// A string. It begins `skipped` bytes into the first word of `memory`, or of its view after the size.
struct Text {
    view: vec4<u32>,
    size: u32,
    inside: bool,
    memory: Memory,
    skipped: u32,
}

// The `size` bytes at `address`, whether or not a view could hold them.
fn text_at(memory: Memory, address: u64, size: u32) -> Text {
    return Text(vec4(0u), size, false, Memory(memory.heap, memory.base + u32(address >> 2u)), u32(address) % 4u);
}

fn open_text(view: vec4<u32>, memory: Memory) -> Text {
    if view.x <= 12u {
        return Text(view, view.x, true, memory, 0u);
    }
    var text = text_at(memory, buffer_address(memory, view.z) + u64(view.w), view.x);
    text.view = view;
    return text;
}

fn text_word(text: Text, index: u32) -> u32 {
    if text.inside {
        return select(select(text.view.w, text.view.z, index == 1u), text.view.y, index == 0u);
    }
    return memory_word(text.memory, index);
}

// Reads a string forwards with one load for every four bytes.
struct Reader {
    text: Text,
    at: u32,
    held: u32,
}

fn read_from(text: Text, at: u32) -> Reader {
    return Reader(text, at, text_word(text, (text.skipped + at) / 4u));
}

// Four bytes, the first one lowest; zero past the end.
fn read_bytes(reader: ptr<function, Reader>) -> u32 {
    let text = (*reader).text;
    let at = (*reader).at;
    let low = (*reader).held;
    (*reader).held = text_word(text, (text.skipped + at) / 4u + 1u);
    (*reader).at = at + 4u;
    let word = u32(join64(low, (*reader).held) >> (8u * ((text.skipped + at) % 4u)));
    return low_bytes(word, text.size - min(at, text.size));
}

fn text_bytes(text: Text, at: u32) -> u32 {
    var reader = read_from(text, at);
    return read_bytes(&reader);
}

// The view of `size` bytes from position `at`. If it cannot hold them, it points to `place`.
fn view_of(text: Text, at: u32, size: u32, place: vec2<u32>) -> vec4<u32> {
    var reader = read_from(text, at);
    reader.text.size = at + size;
    let first = read_bytes(&reader);
    if size > 12u {
        return vec4(size, first, place);
    }
    let second = read_bytes(&reader);
    return vec4(size, first, second, read_bytes(&reader));
}

// The code point that UTF-8 bytes begin with, and its width.
fn decode_character(bytes: u32) -> vec2<u32> {
    let ones = countLeadingZeros(~(bytes << 24u));
    let width = clamp(ones, 1u, 4u);
    let rest = ((bytes & 0x3f00u) << 4u) | ((bytes >> 10u) & 0xfc0u) | ((bytes >> 24u) & 0x3fu);
    return vec2((((bytes & (0x7fu >> ones)) << 18u) | rest) >> (24u - 6u * width), width);
}
