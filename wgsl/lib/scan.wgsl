// Prefix sums over a workgroup of at most 256 threads, at any subgroup width.

struct Thread {
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
    @builtin(num_subgroups) subgroups: u32,
}

// WGSL does not tie `local_invocation_index` to lanes, so scans order threads by this instead.
fn position(thread: Thread) -> u32 {
    return thread.subgroup * thread.lanes + thread.lane;
}

var<workgroup> subgroup_sums: array<u32, 64>;

// The sum over earlier threads, and over all. Every thread must call it.
fn workgroup_scan(thread: Thread, value: u32) -> vec2<u32> {
    let inclusive = subgroupInclusiveAdd(value);
    workgroupBarrier();
    if thread.lane == thread.lanes - 1u {
        subgroup_sums[thread.subgroup] = inclusive;
    }
    workgroupBarrier();
    var sums = vec2(inclusive - value, 0u);
    for (var subgroup = 0u; subgroup < thread.subgroups; subgroup++) {
        sums += subgroup_sums[subgroup] * vec2(u32(subgroup < thread.subgroup), 1u);
    }
    return sums;
}

struct Sums {
    before: u64,
    total: u64,
}

// The same for values below 2^48, in halves: Metal has no 64-bit subgroup operations.
fn workgroup_scan64(thread: Thread, value: u64) -> Sums {
    let low = workgroup_scan(thread, u32(value) & 0xffffffu);
    let high = workgroup_scan(thread, u32(value >> 24u));
    return Sums(u64(low.x) + (u64(high.x) << 24u), u64(low.y) + (u64(high.y) << 24u));
}
