// The copy stage of the LZ77 codecs, for a workgroup of 256 threads. Short literals and copies are
// marked in a slab of 4 KiB of the output, which is then expanded at once, a strip of 16 bytes a
// thread. Long ones are copied in bulk. Both write whole words.

const STRIP = 16u;
// The bytes of a slab.
const CELLS = 256u * STRIP;
// The most bytes that one round copies in bulk.
const MAX_BULK_LITERAL = 65536u;
const MAX_BULK_COPY = 16384u;
const FAULT = 0xffffffffu;

// One for each byte of a slab. With 24 KiB or more in all, an NVIDIA core would run one
// workgroup at a time, at half the speed.
var<workgroup> cells: array<atomic<u32>, CELLS>;

fn store_from(out: u32, address: u32, word: u32) {
    if address < out {
        bytes[address / 4u] = insertBits(word, bytes[address / 4u], 0u, 8u * (out - address));
    } else {
        bytes[address / 4u] = word;
    }
}

fn copy_literal(thread_id: u32, source: u32, out: u32, count: u32) {
    for (var address = out / 4u * 4u + 4u * thread_id; address < out + count; address += 4096u) {
#for i in range(4)
        let word${i} = load32(source + min(address + ${1024 * i}u, out + count) - out);
#endfor
#for i in range(4)
        if address + ${1024 * i}u < out + count {
            store_from(out, address + ${1024 * i}u, word${i});
        }
#endfor
    }
}

// A copy that overlaps itself repeats what came before it.
fn copied_from(first: u32, distance: u32, byte: u32) -> u32 {
    if byte < distance {
        return first - distance + byte;
    }
    return first - distance + byte % distance;
}

fn copy_back(thread_id: u32, distance: u32, out: u32, count: u32) {
    for (var address = out / 4u * 4u + 4u * thread_id; address < out + count; address += 1024u) {
        var word = 0u;
#for i in range(4)
        word |= load8(copied_from(out, distance, left(out, address + ${i}u))) << ${8 * i}u;
#endfor
        store_from(out, address, word);
    }
}

// Neighbouring threads' cells are in different banks.
fn cell_of(byte: u32) -> u32 {
    return byte % STRIP * 256u + byte / STRIP;
}

// Waits for the bytes of earlier slabs, and removes their marks. Every thread must call it.
fn clear_slab(thread_id: u32) {
    storageBarrier();
    workgroupBarrier();
#for i in range(16)
    atomicStore(&cells[${256 * i}u + thread_id], 0u);
#endfor
    workgroupBarrier();
}

// Records that `first..end` is copied from `distance` bytes back, by writing that distance into the
// range's first cell in each strip. A literal is marked as a copy from its address, by a distance
// that wraps if that address is the higher.
fn mark(slab: u32, first: u32, end: u32, distance: u32) {
    for (var byte = left(slab, first); byte < min(left(slab, end), CELLS); byte = (byte | (STRIP - 1u)) + 1u) {
        atomicStore(&cells[cell_of(byte)], distance);
    }
}

// Writes the bytes of `out..end` that lie in a marked slab. Each cell is set to its byte's source:
// another cell, or an address plus `CELLS`. A cell that points at another cell takes over that
// cell's source, which other threads are shortening at the same time (pointer jumping). Every step
// leads further back, so the loop ends.
fn expand(thread_id: u32, slab: u32, out: u32, end: u32) {
    let strip = slab + thread_id * STRIP;
    var distance = 0u;
#for i in range(16)
    let mark${i} = atomicLoad(&cells[${256 * i}u + thread_id]);
#endfor
#for i in range(16)
    distance = select(distance, mark${i}, mark${i} != 0u);
    let source${i} = strip + ${i}u - distance;
    var link${i} = select(CELLS + source${i}, cell_of(source${i} - slab), distance - 1u < strip + ${i}u - max(slab, out));
    atomicStore(&cells[${256 * i}u + thread_id], link${i});
#endfor
    workgroupBarrier();
    if strip >= end {
        return;
    }
    loop {
        var least = FAULT;
#for i in range(16)
        if link${i} < CELLS {
            link${i} = atomicLoad(&cells[link${i}]);
        }
        least = min(least, link${i});
#endfor
#for i in range(16)
        atomicStore(&cells[${256 * i}u + thread_id], link${i});
#endfor
        if least >= CELLS {
            break;
        }
    }
#for word in range(4)
    var word${word} = 0u;
#for i in range(4)
    word${word} |= load8(link${4 * word + i} - CELLS) << ${8 * i}u;
#endfor
#endfor
#for word in range(4)
    if strip + ${4 * word}u < end {
        bytes[strip / 4u + ${word}u] = word${word};
    }
#endfor
}
