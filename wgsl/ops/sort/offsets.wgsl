// Prefix sums down the rows of `counts[row][digit]`, a thread a digit and a workgroup for each
// `chunk_rows` rows: replaces each count by the sum of those above it in the chunk, and writes
// `totals[chunk][digit]`. Loops once for every eight rows, at most 256 times.

param rows: u32;
param chunk_rows: u32;
var<storage, read_write> counts: array<u32>;
var<storage, read_write> totals: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) chunk: vec3<u32>, @builtin(local_invocation_index) digit: u32) {
    let end = min(params.rows, (chunk.x + 1u) * params.chunk_rows);
    var before = 0u;
    for (var first = chunk.x * params.chunk_rows; first < end; first += 8u) {
#for i in range(8)
        let count${i} = counts[min(first + ${i}u, end - 1u) * 256u + digit];
#endfor
#for i in range(8)
        if first + ${i}u < end {
            counts[(first + ${i}u) * 256u + digit] = before;
            before += count${i};
        }
#endfor
    }
    totals[chunk.x * 256u + digit] = before;
}
