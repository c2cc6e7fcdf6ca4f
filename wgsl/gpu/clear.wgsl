// Zeroes the first `quads` 16-byte elements of a buffer, 16 a thread.

param quads: u32;
var<storage, read_write> out: array<vec4<u32>>;

@compute @workgroup_size(256)
fn main(@builtin(workgroup_id) group: vec3<u32>, @builtin(local_invocation_index) thread: u32) {
    let end = min(params.quads, (group.x + 1u) * 4096u);
    for (var at = group.x * 4096u + thread; at < end; at += 256u) {
        out[at] = vec4(0u);
    }
}
