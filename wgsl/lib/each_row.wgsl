// The entry point of a kernel that has effects rather than one value a row. The kernel defines
// `visit(row)`. A thread visits at most 16 rows, so a row may loop about 3,000 times within the software
// adapter's cap.
#if formula is not defined
#include "lib/rows.wgsl"
#endif

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    for (var row = thread.x; row < params.rows; row += 256u * groups.x) {
        visit(row);
    }
}
