// The 64-bit helpers that naga or Metal lack. A 128-bit value is a vec4<u32>, lowest word first.

const SIGN64 = 0x8000000000000000lu;

fn join64(low: u32, high: u32) -> u64 {
    return u64(low) | (u64(high) << 32u);
}

fn split64(value: u64) -> vec2<u32> {
    return vec2(u32(value), u32(value >> 32u));
}

fn leading_zeros64(value: u64) -> u32 {
    let words = split64(value);
    return select(countLeadingZeros(words.y), 32u + countLeadingZeros(words.x), words.y == 0u);
}

fn trailing_zeros64(value: u64) -> u32 {
    let words = split64(value);
    return select(countTrailingZeros(words.x), 32u + countTrailingZeros(words.y), words.x == 0u);
}

// All ones if the word's top bit is set, else zero.
fn sign_fill(word: u32) -> u32 {
    return 0u - (word >> 31u);
}

fn negate128(value: vec4<u32>) -> vec4<u32> {
    let low = ~join64(value.x, value.y) + 1lu;
    return vec4(split64(low), split64(~join64(value.z, value.w) + u64(low == 0lu)));
}

fn swap_bytes(word: u32) -> u32 {
    return (word << 24u) | ((word & 0xff00u) << 8u) | ((word >> 8u) & 0xff00u) | (word >> 24u);
}

// The lowest `count` bytes of a word; all of it from 4 up.
fn low_bytes(word: u32, count: u32) -> u32 {
    return extractBits(word, 0u, 8u * min(count, 4u));
}

// The high half of the 128-bit product.
fn multiply_high(a: u64, b: u64) -> u64 {
    let x = split64(a);
    let y = split64(b);
    let first = u64(x.y) * u64(y.x) + ((u64(x.x) * u64(y.x)) >> 32u);
    let second = u64(x.x) * u64(y.y) + u64(u32(first));
    return u64(x.y) * u64(y.y) + (first >> 32u) + (second >> 32u);
}

// Long division by a divisor in [2^61, 2^62), 28 bits a step. A digit is estimated from the
// reciprocal and may be one too small, so the remainder stays below twice the divisor and the next
// digit makes up for it.
struct Division {
    divisor: u64,
    reciprocal: u64,
    remainder: u64,
}

// The dividend is below twice the divisor.
fn start_division(dividend: u64, divisor: u64) -> Division {
    return Division(divisor, SIGN64 / ((divisor >> 30u) + 1lu), dividend);
}

fn next_digit(division: ptr<function, Division>) -> u64 {
    let digit = (((*division).remainder >> 31u) * (*division).reciprocal) >> 34u;
    (*division).remainder = ((*division).remainder << 28u) - digit * (*division).divisor;
    return digit;
}
