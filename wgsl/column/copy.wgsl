// Copies `count` bits between any two bit positions, keeping the bits around the target range.
// A thread writes at most 32 whole words.

param source_bit: u64;
param out_bit: u64;
param count: u64;
var<storage, read> source: array<u32>;
var<storage, read_write> out: array<u32>;

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) thread: vec3<u32>, @builtin(num_workgroups) groups: vec3<u32>) {
    let end_bit = params.out_bit + params.count;
    let end = u32((end_bit + 31lu) >> 5u);
    for (var word = u32(params.out_bit >> 5u) + thread.x; word < end; word += 256u * groups.x) {
        let start = max(params.out_bit, u64(word) << 5u);
        let count = u32(min(end_bit, u64(word + 1u) << 5u) - start);
        let bit = params.source_bit + (start - params.out_bit);
        let skipped = u32(bit) % 32u;
        var bits = source[u32(bit >> 5u)] >> skipped;
        if skipped + count > 32u {
            bits |= source[u32(bit >> 5u) + 1u] << (32u - skipped);
        }
        if count < 32u {
            bits = insertBits(out[word], bits, u32(start) % 32u, count);
        }
        out[word] = bits;
    }
}
