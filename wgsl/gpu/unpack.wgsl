// Restores `words` words from the blocks that src/gpu/packing.rs describes, a workgroup a block.
// A thread writes 32 words.

const BLOCK_WORDS = ${block_words}u;
const HEADER_WORDS = ${header_words}u;

param words: u32;
// The base-2 logarithm of the words in an element.
param lane_bits: u32;
param out_offset: u32;
var<storage, read> blocks: array<u32>;
var<storage, read_write> out: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) block: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let header = block.x * (HEADER_WORDS + BLOCK_WORDS);
    let first = params.out_offset + block.x * BLOCK_WORDS;
    if blocks[header + 8u] == 0u {
        let words = min(BLOCK_WORDS, params.words - block.x * BLOCK_WORDS);
        for (var word = thread; word < words; word += 256u) {
            out[first + word] = blocks[header + HEADER_WORDS + word];
        }
        return;
    }
    // A thread's words are 256 apart, so they are all in one lane and one of the eight columns.
    let lane = thread & ((1u << params.lane_bits) - 1u);
    var column = header + HEADER_WORDS + (thread >> params.lane_bits) % 8u;
    for (var earlier = 0u; earlier < lane; earlier++) {
        column += blocks[header + 2u * earlier + 1u] * (BLOCK_WORDS >> params.lane_bits) / 32u;
    }
    let least = blocks[header + 2u * lane];
    let width = blocks[header + 2u * lane + 1u];
    for (var word = thread; word < BLOCK_WORDS; word += 256u) {
        let bit = (word >> params.lane_bits) / 8u * width;
        var bits = blocks[column + bit / 32u * 8u] >> (bit % 32u);
        if bit % 32u + width > 32u {
            bits |= blocks[column + bit / 32u * 8u + 8u] << (32u - bit % 32u);
        }
        out[first + word] = least + extractBits(bits, 0u, width);
    }
}
