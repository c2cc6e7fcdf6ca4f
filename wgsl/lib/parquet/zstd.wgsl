// What the host has parsed of a batch's ZSTD frames (RFC 8878), and what the entropy stage leaves in
// `slots` for the copy stage. The host has checked `frames`, so only `bytes` is not trusted.

// A `Frame` for each page, the entropy stage's jobs, and each frame's blocks and tables.
var<storage, read> frames: array<u32>;

const MAX_BLOCK_BYTES = 131072u;

// `Place` in src/parquet/decode/zstd/mod.rs.
struct Frame {
    blocks: u32,
    tables: u32,
    literals: u32,
    slots: u32,
}

fn frame_of(page: u32) -> Frame {
    return Frame(frames[4u * page], frames[4u * page + 1u], frames[4u * page + 2u], frames[4u * page + 3u]);
}

// The first fields of `Block` in src/parquet/decode/zstd/frame.rs, with absolute addresses.
struct Block {
    is_last: bool,
    literals: u32,
    literal_count: u32,
    stream_count: u32,
    sequence_count: u32,
    slots: u32,
}

// The words at which its other fields are, and its size.
#for name in block_layout
const ${name} = ${block_layout[name]}u;
#endfor

fn block_at(page: Page, frame: Frame, at: u32) -> Block {
    let stream_count = frames[at + 3u];
    let literals = frames[at + 1u] + select(frame.literals, page.source, stream_count == 0u);
    return Block(frames[at] != 0u, literals, frames[at + 2u], stream_count, frames[at + 4u], frame.slots + frames[at + 5u]);
}

// A block is decoded before the three repeat offsets that it starts with are known. So an offset has
// a tag above its 28 bits: zero for a number, or 1 to 3 for one of those three. The 28 bits are then
// `BIAS` less what has been subtracted from it.
const TAG = 0x10000000u;
const BIAS = TAG / 2u;
const INHERITED = vec3(TAG + BIAS, 2u * TAG + BIAS, 3u * TAG + BIAS);

// An offset in the terms of whatever came before `repeats`.
fn resolve(offset: u32, repeats: vec3<u32>) -> u32 {
    let repeat = select(select(repeats.x, repeats.y, offset >= 2u * TAG), repeats.z, offset >= 3u * TAG);
    return select(offset, repeat + offset % TAG - BIAS, offset >= TAG);
}

fn resolve_all(later: vec3<u32>, repeats: vec3<u32>) -> vec3<u32> {
    return vec3(resolve(later.x, repeats), resolve(later.y, repeats), resolve(later.z, repeats));
}

// A block up to the end of some sequence: the bytes that it has written, the literals among them,
// and the repeat offsets. The first of those is the offset of that sequence.
struct Progress {
    written: u32,
    literals: u32,
    repeats: vec3<u32>,
}

// A block with sequences has two slots for its size and its last repeat offsets, and then one for
// each sequence. A damaged block's size is more than any page's.
const SUMMARY_SLOTS = 2u;

// A sequence writes at least three bytes that are not literals, so both counts fit 17 bits.
fn pack_sequence(progress: Progress) -> vec2<u32> {
    let counts = u64(progress.literals) | (u64(progress.written - 1u) << 17u);
    return split64(u64(progress.repeats.x % (4u * TAG)) | (counts << 30u));
}

// The bytes written, the literals, and the offset.
fn unpack_sequence(slot: vec2<u32>) -> vec3<u32> {
    return vec3((slot.y >> 15u) + 1u, u32(join64(slot.x, slot.y) >> 30u) % MAX_BLOCK_BYTES, slot.x % (4u * TAG));
}
