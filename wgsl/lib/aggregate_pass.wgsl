// The entry point of a kernel that folds rows into the records of groups
// `first_group..first_group + groups`. Every word of a record starts at zero and is added to or
// raised. The kernel defines `accumulate(first, thread)`, for `IN_FLIGHT` rows that are 256 apart,
// and `merge(slot, into)`, which folds a near record into another record.
//
// Rows go to a table in workgroup memory, which is merged into the device's once. If all groups
// fit there, each has `copies` records, so that lanes do not contend. Otherwise it is `cached`:
// each slot belongs to the first group that asks for it, which a hot group almost always is, and
// other rows go straight to the device's table. The host bounds the rows a thread takes.
#include "lib/records.wgsl"

param first_group: u32;
param groups: u32;
// The words in a record.
param stride: u32;
param slots: u32;
param copies: u32;
#if round != 0
// The table after the earlier rounds, which have decided the higher words of wide extremes.
var<storage, read> earlier_rounds: array<u32>;
#endif

fn near_record(slot: u32) -> Record {
    return Record(true, slot, params.slots);
}

fn far_record(group: u32) -> Record {
    return Record(false, group * params.stride, 1u);
}

// Where a cached slot keeps one more than its group, or zero while it is free.
fn owner_of(slot: u32) -> u32 {
    return params.stride * params.slots + slot;
}

fn record_of(group: u32, thread: u32) -> Record {
#if cached
    let slot = ((group * 0x9e3779b1u) >> 16u) & (params.slots - 1u);
    var owner = atomicLoad(&near[owner_of(slot)]);
    if owner == 0u {
        let claim = atomicCompareExchangeWeak(&near[owner_of(slot)], 0u, group + 1u);
        owner = select(claim.old_value, group + 1u, claim.exchanged);
    }
    if owner == group + 1u {
        return near_record(slot);
    }
    return far_record(group);
#else
    return near_record(group * params.copies + (thread & (params.copies - 1u)));
#endif
}

// An extreme is the greatest key of `words` words. Each round decides one word of it, starting from
// the most significant.
fn raise_extreme(record: Record, group: u32, at: u32, words: u32, key: vec4<u32>) {
    let word = words - 1u - u32(${round});
#if round != 0
#for higher in range(1, 4)
    if word < ${higher}u && ${higher}u < words && key[${higher}] != earlier_rounds[group * params.stride + at + ${higher}u] {
        return;
    }
#endfor
#endif
    let pair = select(key.xy, key.zw, word >= 2u);
    raise_word(record, at + word, select(pair.x, pair.y, (word & 1u) == 1u));
}

// Folds one accumulator of a near record into another record.
fn merge_words(slot: u32, into: Record, at: u32, words: u32, is_sum: bool, is_count: bool) {
    var carry = 0u;
    for (var word = at; word < at + words; word++) {
        let held = atomicLoad(&near[word * params.slots + slot]);
#if paired
        if is_sum {
            // The high half of a sum's last pair may be spare, and is then never read.
            carry = add_pair(into, word, join64(held, atomicLoad(&near[(word + 1u) * params.slots + slot])), carry);
            word++;
            continue;
        }
#endif
        if is_sum || is_count {
            carry = add_limb(into, word, held, carry);
        } else if held != 0u {
            raise_word(into, word, held);
        }
    }
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) workgroup: vec3<u32>,
    @builtin(num_workgroups) workgroups: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    for (var at = thread; at < (params.stride + ${cached | int}u) * params.slots; at += 256u) {
        atomicStore(&near[at], 0u);
    }
    workgroupBarrier();
    const STEP = 256u * IN_FLIGHT;
    for (var first = workgroup.x * STEP + thread; first < params.rows; first += workgroups.x * STEP) {
        accumulate(first, thread);
    }
    workgroupBarrier();
#if cached
    for (var slot = thread; slot < params.slots; slot += 256u) {
        let owner = atomicLoad(&near[owner_of(slot)]);
        if owner != 0u {
            merge(slot, far_record(owner - 1u));
        }
    }
#else
    for (var slot = thread; slot < params.slots; slot += 256u) {
        let copy = slot & (params.copies - 1u);
        if copy != 0u {
            merge(slot, near_record(slot - copy));
        }
    }
    workgroupBarrier();
    for (var group = thread; group < params.groups; group += 256u) {
        merge(group * params.copies, far_record(group));
    }
#endif
}
