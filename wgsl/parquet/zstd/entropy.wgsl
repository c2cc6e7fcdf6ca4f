// Decodes the literals or the sequences of one ZSTD block in each workgroup.
//
// Each code of a bit stream begins where the last one ends, so its time is the latency of that
// chain. All threads follow the chain together and do nothing else in it, and each keeps the
// position of one link. They then decode their own links side by side.
#set writes = ["bytes", "slots"]
#include "lib/int64.wgsl"
#include "lib/parquet/pages.wgsl"
#include "lib/parquet/zstd.wgsl"

const THREADS = 32u;
// The words of the streams that are staged at the start of `scratch` for a round.
const STAGED_WORDS = 3u * THREADS;

// The word of `frames` at which this launch's jobs begin. A job is a page's number, doubled, plus
// one for sequences; and the word at which its block is.
param first_job: u32;

// One Huffman table, or three FSE tables.
var<workgroup> table: array<u32, 1280>;
var<workgroup> scratch: array<u32, 5u * THREADS>;

// A stream is read backwards. Its positions count bits from the start of its first word, and become
// negative if it is damaged.
struct Stream {
    first_word: u32,
    floor: i32,
    position: i32,
}

fn stream_at(page: Page, at: u32) -> Stream {
    let address = page.source + frames[at];
    let floor = 8u * (address % 4u);
    return Stream(address / 4u, i32(floor), i32(floor + frames[at + 1u]));
}

// A thread's part of the `3 * threads` words that end with the one at the stream's position.
fn fetch(stream: Stream, thread_id: u32, threads: u32) -> vec3<u32> {
    let first = i32(stream.first_word + thread_id) + (stream.position >> 5u) + 1 - i32(3u * threads);
    let words = vec3<u32>(max(vec3(first) + vec3(0, 1, 2) * i32(threads), vec3(0)));
    return vec3(bytes[words.x], bytes[words.y], bytes[words.z]);
}

// Stages fetched words, for `THREADS / threads` streams side by side. Returns the stream's position
// among the bits of `scratch`. Every thread must call it.
fn stage(stream: Stream, words: vec3<u32>, thread_id: u32, threads: u32) -> u32 {
    let first = thread_id / threads * 3u * threads;
    workgroupBarrier();
#for i in range(3)
    scratch[first + thread_id % threads + ${i}u * threads] = words[${i}];
#endfor
    workgroupBarrier();
    return 32u * (first + 3u * threads - 1u) + (u32(stream.position) & 31u);
}

// The 32 staged bits below `at`. The next to be read is the highest.
fn peek(at: u32) -> u32 {
    return u32(join64(scratch[(at >> 5u) - 1u], scratch[at >> 5u]) >> (at & 31u));
}

#include "lib/parquet/huffman.wgsl"
#include "lib/parquet/fse.wgsl"

@compute @workgroup_size(THREADS)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread_id: u32) {
    let job = params.first_job + 2u * group.x;
    let page_index = frames[job] / 2u;
    let page = pages[page_index];
    var is_sound: bool;
    if frames[job] % 2u == 0u {
        is_sound = decode_literals(thread_id, page, frame_of(page_index), frames[job + 1u]);
    } else {
        is_sound = decode_sequences(thread_id, page, frame_of(page_index), frames[job + 1u]);
    }
    if !is_sound {
        fail(BAD_COMPRESSION, page_index);
    }
}
