// Rounds a fixed-point number of `count` 32-bit limbs to binary64, in at most 2 * count steps.
// The kernel defines `word_of(row, at)`. Needs lib/f64.wgsl.

// A limb of the magnitude. Negation leaves zeros below `lowest`, the first limb that is not zero,
// and inverts those above it.
fn magnitude_limb(row: u32, first: u32, index: i32, lowest: i32, negative: bool) -> u32 {
    if index < lowest {
        return 0u;
    }
    let limb = word_of(row, first + u32(index));
    return select(limb, ~limb + u32(index == lowest), negative);
}

fn limbs_to_f64(row: u32, first: u32, count: u32, is_signed: bool, exponent: i32) -> u64 {
    var lowest = 0;
    while lowest < i32(count) && word_of(row, first + u32(lowest)) == 0u {
        lowest++;
    }
    if lowest == i32(count) {
        return 0lu;
    }
    let negative = is_signed && word_of(row, first + count - 1u) >= 0x80000000u;
    var top = i32(count) - 1;
    while magnitude_limb(row, first, top, lowest, negative) == 0u {
        top--;
    }
    let high = join64(magnitude_limb(row, first, top - 1, lowest, negative), magnitude_limb(row, first, top, lowest, negative));
    let zeros = leading_zeros64(high);
    let third = split64(u64(magnitude_limb(row, first, top - 2, lowest, negative)) << zeros);
    let inexact = third.x != 0u || lowest < top - 2;
    return f64_round(negative, (high << zeros) | u64(third.y), exponent + 32 * (top - 1) - i32(zeros), inexact);
}
