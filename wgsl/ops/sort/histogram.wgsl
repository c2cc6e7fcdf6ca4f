// Counts the 8-bit digit at `shift` of `keys` in each block of `block_rows` rows, a workgroup a
// block. Writes `counts[block][digit]`. A thread takes at most 44 rows.
#include "lib/rows.wgsl"

param shift: u32;
param block_rows: u32;
#if segments > 1
// The blocks of earlier segments.
param first_block: u32;
#endif
var<storage, read_write> counts: array<u32>;
var<workgroup> tally: array<atomic<u32>, 256>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) block: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    atomicStore(&tally[thread], 0u);
    workgroupBarrier();
    let end = min(params.rows, (block.x + 1u) * params.block_rows);
    for (var first = block.x * params.block_rows + thread; first < end; first += 2048u) {
#for i in range(8)
        let key${i} = keys_get(min(first + ${256 * i}u, end - 1u));
#endfor
#for i in range(8)
        if first + ${256 * i}u < end {
            atomicAdd(&tally[(key${i} >> params.shift) & 255u], 1u);
        }
#endfor
    }
    workgroupBarrier();
    counts[(block.x${" + params.first_block" if segments > 1 else ""}) * 256u + thread] = atomicLoad(&tally[thread]);
}
