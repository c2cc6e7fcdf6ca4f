// Raises `maximum` to the greatest of a formula's unsigned 32-bit values. A thread takes at most 16 rows, and
// a workgroup touches the result once.
#include "lib/program/operands.wgsl"

var<storage, read_write> maximum: atomic<u32>;
var<workgroup> group_maximum: atomic<u32>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    if thread == 0u {
        atomicStore(&group_maximum, 0u);
    }
    workgroupBarrier();
    var greatest = 0u;
    let stride = 256u * groups.x;
    // Seeing the last row more than once changes nothing, and keeps several loads in flight.
    for (var row = group.x * 256u + thread; row < params.rows; row += ${formula.in_flight}u * stride) {
#for i in range(formula.in_flight)
        greatest = max(greatest, evaluate(min(row + ${i}u * stride, params.rows - 1u)).v0);
#endfor
    }
    atomicMax(&group_maximum, greatest);
    workgroupBarrier();
    if thread == 0u {
        atomicMax(&maximum, atomicLoad(&group_maximum));
    }
}
