// Raises `maximum` to the greatest of a formula's unsigned 32-bit values. A thread takes 16 rows, and
// a workgroup touches the result once.
#include "lib/program/operands.wgsl"

var<storage, read_write> maximum: atomic<u32>;
var<workgroup> group_maximum: atomic<u32>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if thread == 0u {
        atomicStore(&group_maximum, 0u);
    }
    workgroupBarrier();
    var greatest = 0u;
    let end = min(params.rows, (group.x + 1u) * 4096u);
    // Seeing the last row more than once changes nothing, and keeps several loads in flight.
    for (var row = group.x * 4096u + thread; row < end; row += ${256 * formula.in_flight}u) {
#for i in range(formula.in_flight)
        greatest = max(greatest, evaluate(min(row + ${256 * i}u, end - 1u)).v0);
#endfor
    }
    atomicMax(&group_maximum, greatest);
    workgroupBarrier();
    if thread == 0u {
        atomicMax(&maximum, atomicLoad(&group_maximum));
    }
}
