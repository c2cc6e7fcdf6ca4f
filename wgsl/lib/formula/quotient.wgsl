// The division of decimals that are known to fit 64 bits. Needs lib/rounding.wgsl.

// a / b as a whole number, both signed; anything if b is zero.
fn quotient64(a: u64, b: u64, mode: u32) -> u64 {
    let negative = (a ^ b) >= SIGN64;
    let top = select(a, 0lu - a, a >= SIGN64);
    let bottom = select(b, 0lu - b, b >= SIGN64);
    let whole = top / bottom;
    let remainder = top - whole * bottom;
    let outwards = rounds_outwards(mode, negative, (whole & 1lu) == 1lu, outcome(remainder, bottom - remainder));
    let magnitude = whole + u64(outwards && remainder != 0lu);
    return select(magnitude, 0lu - magnitude, negative);
}
