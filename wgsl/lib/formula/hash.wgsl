// MurmurHash3, by Austin Appleby: its 64-bit finalizer for numbers, and x86_32 with seed 0 for strings.

fn fmix64(key: u64) -> u64 {
    var mixed = (key ^ (key >> 33u)) * 0xff51afd7ed558ccdlu;
    mixed = (mixed ^ (mixed >> 33u)) * 0xc4ceb9fe1a85ec53lu;
    return mixed ^ (mixed >> 33u);
}

fn hash_decimal(value: vec4<u32>) -> u64 {
    return fmix64(join64(value.x, value.y) ^ fmix64(join64(value.z, value.w)));
}

// Bits that are equal for floats that match: there is one zero and one NaN.
fn float_key(x: u64) -> u64 {
    return select(select(x, 0lu, x == SIGN64), F64_NAN, (x & ~SIGN64) > F64_INFINITY);
}

// The bytes that a view holds, as the digits of a number after a leading 1; zero for a longer string.
// Strings of few bytes, and those that begin alike, thus span a small range.
fn text_number(view: vec4<u32>) -> vec4<u32> {
    if view.x > 12u {
        return vec4(0u);
    }
    let high = join64(swap_bytes(view.y), 1u);
    let low = join64(swap_bytes(view.w), swap_bytes(view.z));
    let unused = 8u * (12u - view.x);
    if unused >= 64u {
        return vec4(split64(high >> (unused - 64u)), 0u, 0u);
    }
    return vec4(split64((low >> unused) | ((high << 1u) << (63u - unused))), split64(high >> unused));
}

#if formula.reads_memory
fn rotate_left(word: u32, count: u32) -> u32 {
    return (word << count) | (word >> (32u - count));
}

// A fold; the state's second word is the position.
fn text_hash(state: vec4<u32>, view: vec4<u32>, memory: Memory) -> vec4<u32> {
    if state.w == 1u {
        return state;
    }
    var reader = read_from(open_text(view, memory), state.y);
    var hash = state.x;
    for (var step = 0u; step < WINDOW; step++) {
        hash ^= rotate_left(read_bytes(&reader) * 0xcc9e2d51u, 15u) * 0x1b873593u;
        if reader.at > view.x {
            hash ^= view.x;
            hash = (hash ^ (hash >> 16u)) * 0x85ebca6bu;
            hash = (hash ^ (hash >> 13u)) * 0xc2b2ae35u;
            return vec4(hash ^ (hash >> 16u), 0u, 0u, 1u);
        }
        hash = rotate_left(hash, 13u) * 5u + 0xe6546b64u;
    }
    return vec4(hash, reader.at, 0u, 0u);
}
#endif
