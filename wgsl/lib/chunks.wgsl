// Finds the imported chunk that a row came from, by a binary search of at most 32 steps.

struct Chunk {
    end_row: u64,
    // Added, wrapping, to what the chunk's rows point at.
    shift: u64,
}

param chunk_count: u32;
var<storage, read> chunks: array<Chunk>;

fn chunk_shift(row: u32) -> u64 {
    var low = 0u;
    var high = params.chunk_count - 1u;
    while low < high {
        let middle = (low + high) / 2u;
        if chunks[middle].end_row <= u64(params.first_row + row) {
            low = middle + 1u;
        } else {
            high = middle;
        }
    }
    return chunks[low].shift;
}
