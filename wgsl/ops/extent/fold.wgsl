// Combines the `count` extents of a column's workgroups, at most 128 a thread, in one workgroup.
#include "lib/extent.wgsl"

param count: u32;
var<storage, read> partials: array<Extent>;

@compute @workgroup_size(256)
fn main(@builtin(local_invocation_index) thread: u32) {
    var extent = NO_ROWS;
    for (var index = thread; index < params.count; index += 256u) {
        extent = combine(extent, partials[index]);
    }
    store_combined(extent, thread, 0u);
}
