// Decompresses a page from its `source` to its `start`, which lies after the source. A round
// expands the short elements that begin in a window of the source, or part of one long element. A
// thread handles a strip of 16 bytes, first of the window and then of each slab of the output. A
// window has as many bytes as a slab, and borrows its cells.
#set writes = ["bytes"]
#include "lib/parquet/walk.wgsl"
#include "lib/parquet/lz77.wgsl"
#include "lib/parquet/" ~ codec ~ ".wgsl"

const CAUSE = BAD_COMPRESSION;
const BLOCK = 16u * STRIP;
// The most that a round of short elements writes. It may begin three bytes into a word.
const ROUND = 3u * CELLS - 3u;
// An element of more bytes takes rounds of its own.
const LONG = 4096u;
// More bytes than a page holds, but few enough to add to any address without overflow.
const MAX_LENGTH = 0x40000000u;

struct Element {
    literal_address: u32,
    literal: u32,
    copy: u32,
    distance: u32,
    next: u32,
}

struct State {
    status: u32,
    at: u32,
    out: u32,
    // What is left of a long element.
    rest: Element,
}

// For each byte of a block's first strip: if an element began there, where the first element after
// that block would begin.
var<workgroup> block_exits: array<u32, 256>;
// The bytes that a round writes in the high 16 bits, and those that it reads in the low 16; or
// `FAULT`.
var<workgroup> reach: atomic<u32>;

fn applies(page: Page) -> bool {
    return page.source_end > 0u;
}

fn state_at(page: Page, at: u32, out: u32, rest: Element) -> State {
    let is_spent = at >= page.source_end && rest.literal + rest.copy == 0u;
    let is_sound = !is_spent || (at == page.source_end && out == page.end);
    return State(status_of(is_sound, is_spent), at, out, rest);
}

fn begin(page: Page) -> State {
    return state_at(page, first_element(page), page.start, Element());
}

fn finish(page: Page, state: State) {}

// Whether an element that is written from `out` on reads and writes within its page.
fn fits(page: Page, element: Element, out: u32) -> bool {
    let reaches = element.copy == 0u || element.distance - 1u < out + element.literal - page.start;
    return reaches && element.next <= page.source_end && element.literal + element.copy <= left(out, page.end);
}

// Where the first element at or after the thread's strip begins, in the window at `at`.
//
// Every byte is parsed speculatively, as if an element began there, and its cell records the first
// element that would then follow its strip. The real sequence of elements is then traced with one
// step for each earlier block, and one for each earlier strip of the thread's block.
fn first_in_strip(thread_id: u32, page: Page, at: u32) -> u32 {
    let strip = thread_id * STRIP;
#for i in range(5)
    let word${i} = load32(at + strip + ${4 * i}u);
#endfor
#for i in range(16)
    let next${i} = ${i}u + span(page, at + strip + ${i}u, u32(join64(word${i // 4}, word${i // 4 + 1}) >> ${8 * (i % 4)}u));
#endfor
#for i in range(15, -1, -1)
    var exit${i} = strip + next${i};
    if next${i} < STRIP {
        exit${i} = atomicLoad(&cells[next${i} * 256u + thread_id]);
    }
    atomicStore(&cells[${256 * i}u + thread_id], exit${i});
#endfor
    workgroupBarrier();
    let block = strip / BLOCK * BLOCK;
    var place = block + thread_id % STRIP;
    while place < block + BLOCK {
        place = atomicLoad(&cells[cell_of(place)]);
    }
    block_exits[thread_id] = place;
    workgroupBarrier();
    place = 0u;
    while place < strip {
        if place < block && place % BLOCK < STRIP {
            place = block_exits[place / BLOCK * STRIP + place % BLOCK];
        } else {
            place = atomicLoad(&cells[cell_of(place)]);
        }
    }
    return place;
}

// The short elements that begin in a thread's strip, before any long one.
struct Stretch {
    first: u32,
    next: u32,
    size: u32,
    // How far before their first byte their copies read.
    back: u32,
    meets_long: bool,
}

fn run_in_strip(thread_id: u32, page: Page, at: u32) -> Stretch {
    let first = at + first_in_strip(thread_id, page, at);
    var run = Stretch(first, first, 0u, 0u, false);
    while run.next < min(at + (thread_id + 1u) * STRIP, page.source_end) {
        let element = parse(page, run.next);
        if element.literal + element.copy > LONG {
            run.meets_long = true;
            break;
        }
        let back = select(left(run.size + element.literal, element.distance), FAULT, element.distance == 0u);
        run.back = max(run.back, select(back, 0u, element.copy == 0u));
        run.size += element.literal + element.copy;
        run.next = element.next;
    }
    return run;
}

fn mark_run(slab: u32, page: Page, run: Stretch, first_out: u32) {
    var out = first_out;
    for (var at = run.first; at < run.next && out < slab + CELLS;) {
        let element = parse(page, at);
        mark(slab, out, out + element.literal, out - element.literal_address);
        out += element.literal;
        mark(slab, out, out + element.copy, element.distance);
        out += element.copy;
        at = element.next;
    }
}

fn short_round(thread: Thread, page: Page, state: State) -> State {
    let thread_id = position(thread);
    workgroupBarrier();
    if thread_id == 0u {
        atomicStore(&reach, 0u);
    }
    let run = run_in_strip(thread_id, page, state.at);
    // No strip after a long element fits the round.
    let before = workgroup_scan(thread, run.size + select(0u, ROUND, run.meets_long)).x;
    let out = state.out + before;
    let is_taken = run.next > run.first && before + max(run.size, 1u) <= ROUND;
    let is_sound = run.back <= out - page.start && run.next <= page.source_end && run.size <= left(out, page.end);
    let thread_reach = select(FAULT, ((before + run.size) << 16u) | (run.next - state.at), is_sound);
    let furthest = subgroupMax(select(0u, thread_reach, is_taken));
    if thread.lane == 0u {
        atomicMax(&reach, furthest);
    }
    workgroupBarrier();
    let reached = atomicLoad(&reach);
    if reached == FAULT {
        return State(DAMAGED, state.at, state.out, Element());
    }
    let end = state.out + (reached >> 16u);
    for (var slab = state.out / 4u * 4u; slab < end; slab += CELLS) {
        clear_slab(thread_id);
        if is_taken && out + run.size > slab {
            mark_run(slab, page, run, out);
        }
        workgroupBarrier();
        expand(thread_id, slab, state.out, end);
    }
    return state_at(page, state.at + (reached & 0xffffu), end, Element());
}

fn advance(thread: Thread, page: Page, state: State) -> State {
    var rest = state.rest;
    var at = state.at;
    if rest.literal + rest.copy == 0u {
        rest = parse(page, at);
        if rest.literal + rest.copy <= LONG {
            return short_round(thread, page, state);
        }
        rest = parse_long(position(thread), page, at);
        if !fits(page, rest, state.out) {
            return State(DAMAGED, at, state.out, rest);
        }
        at = rest.next;
    }
    storageBarrier();
    var count = min(rest.literal, MAX_BULK_LITERAL);
    if count > 0u {
        copy_literal(position(thread), rest.literal_address, state.out, count);
        rest.literal_address += count;
        rest.literal -= count;
    } else {
        count = min(rest.copy, MAX_BULK_COPY);
        copy_back(position(thread), rest.distance, state.out, count);
        rest.copy -= count;
    }
    return state_at(page, at, state.out + count, rest);
}
