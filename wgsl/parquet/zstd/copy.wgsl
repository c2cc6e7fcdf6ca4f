// Executes the decoded sequences of a page's ZSTD blocks, in order. A round expands one slab, or
// copies part of one long literal or match in bulk.
#set writes = ["bytes"]
#include "lib/parquet/walk.wgsl"
#include "lib/parquet/lz77.wgsl"
#include "lib/parquet/zstd.wgsl"

const CAUSE = BAD_COMPRESSION;

struct State {
    status: u32,
    // The word of `frames` at which the block is, and the address of its first byte.
    block: u32,
    block_start: u32,
    out: u32,
    // The first sequence that ends after `out`.
    sequence: u32,
    // The repeat offsets at the start of the block.
    repeats: vec3<u32>,
}

// Its literals are at `start..copy`, and its match at `copy..end`.
struct Sequence {
    start: u32,
    copy: u32,
    end: u32,
    literal_address: u32,
    distance: u32,
}

// The sequence that the next round begins in, or `FAULT`.
var<workgroup> reached: atomic<u32>;

fn applies(page: Page) -> bool {
    return page.source_end > 0u;
}

fn begin(page: Page) -> State {
    return State(RUNNING, frame_of(page_index).blocks, page.start, page.start, 0u, vec3(1u, 4u, 8u));
}

fn finish(page: Page, state: State) {}

// The whole block's.
fn summary(block: Block) -> Progress {
    if block.sequence_count == 0u {
        return Progress(block.literal_count, block.literal_count, INHERITED);
    }
    let first = slots[block.slots];
    return Progress(first.x, block.literal_count, vec3(first.y, slots[block.slots + 1u]));
}

// As `unpack_sequence`, after `count` sequences. The literals that end the block count as one more.
fn after(block: Block, size: u32, count: u32) -> vec3<u32> {
    let stored = unpack_sequence(slots[block.slots + SUMMARY_SLOTS - 1u + min(count, block.sequence_count)]);
    return select(select(stored, vec3(size, block.literal_count, 0u), count > block.sequence_count), vec3(0u), count == 0u);
}

fn sequence_at(block: Block, size: u32, state: State, index: u32) -> Sequence {
    let before = after(block, size, index);
    let through = after(block, size, index + 1u);
    let start = state.block_start + before.x;
    return Sequence(start, start + through.y - before.y, state.block_start + through.x, block.literals + before.y, resolve(through.z, state.repeats));
}

fn reads_within(page: Page, sequence: Sequence) -> bool {
    return sequence.copy == sequence.end || sequence.distance - 1u < sequence.copy - page.start;
}

// Returns where the slab's bytes end, and the sequence that is reached there.
fn slab_round(thread_id: u32, page: Page, block: Block, size: u32, state: State) -> vec2<u32> {
    let slab = state.out / 4u * 4u;
#for i in range(thread_sequences)
    let index${i} = state.sequence + ${256 * i}u + thread_id;
    let sequence${i} = sequence_at(block, size, state, index${i});
#endfor
    let end = min(slab + CELLS, state.block_start + after(block, size, state.sequence + ${256 * thread_sequences}u).x);
    // No thread reads `reached` after the barrier in `expand`, and none has yet written it.
    if thread_id == 0u {
        atomicStore(&reached, 0u);
    }
    clear_slab(thread_id);
#for i in range(thread_sequences)
    if sequence${i}.start < end {
        mark(slab, max(sequence${i}.start, state.out), sequence${i}.copy, sequence${i}.start - sequence${i}.literal_address);
        mark(slab, max(sequence${i}.copy, state.out), sequence${i}.end, sequence${i}.distance);
        if !reads_within(page, sequence${i}) {
            atomicMax(&reached, FAULT);
        } else if sequence${i}.end >= end {
            atomicMax(&reached, index${i} + u32(sequence${i}.end == end));
        }
    }
#endfor
    workgroupBarrier();
    let next = atomicLoad(&reached);
    if next != FAULT {
        expand(thread_id, slab, state.out, end);
    }
    return vec2(end, next);
}

fn advance(thread: Thread, page: Page, state: State) -> State {
    let block = block_at(page, frame_of(page_index), state.block);
    let whole = summary(block);
    let current = sequence_at(block, whole.written, state, state.sequence);
    var next = state;
    if whole.written > left(state.block_start, page.end) || !reads_within(page, current) {
        next.status = DAMAGED;
        return next;
    }
    let literals = left(state.out, current.copy);
    if literals >= CELLS || current.copy == current.end {
        let count = min(literals, MAX_BULK_LITERAL);
        storageBarrier();
        copy_literal(position(thread), current.literal_address + state.out - current.start, state.out, count);
        next.out += count;
    } else if literals == 0u && current.end - state.out >= CELLS {
        let count = min(current.end - state.out, MAX_BULK_COPY);
        storageBarrier();
        copy_back(position(thread), current.distance, state.out, count);
        next.out += count;
        next.sequence += u32(next.out == current.end);
    } else {
        let ends = slab_round(position(thread), page, block, whole.written, state);
        next.out = ends.x;
        next.sequence = ends.y;
    }
    if next.sequence == FAULT {
        next.status = DAMAGED;
    } else if next.out == state.block_start + whole.written {
        let status = status_of(!block.is_last || next.out == page.end, block.is_last);
        return State(status, state.block + BLOCK_WORDS, next.out, next.out, 0u, resolve_all(whole.repeats, state.repeats));
    }
    return next;
}
