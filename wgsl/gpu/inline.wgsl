// Writes the bytes that are in its parameters to the start of a buffer.

param quads: u32;
param contents: array<vec4<u32>, ${max_quads}>;
var<storage, read_write> out: array<vec4<u32>>;

@compute @workgroup_size(${max_quads})
fn main(@builtin(local_invocation_index) thread: u32) {
    if thread < params.quads {
        out[thread] = params.contents[thread];
    }
}
