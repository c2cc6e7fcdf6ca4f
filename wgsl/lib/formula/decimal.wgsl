// Exact arithmetic on signed 128-bit integers, by sign and magnitude. Factors and divisors are
// unsigned. A result that does not fit saturates, far above 38 digits, for the caller to refuse.

const ALL64 = 0xfffffffffffffffflu;

struct U256 {
    high: U128,
    low: U128,
}

struct Quotient {
    whole: U128,
    remainder: U128,
}

fn unsigned_of(value: vec4<u32>) -> U128 {
    return U128(join64(value.z, value.w), join64(value.x, value.y));
}

fn is_negative128(value: vec4<u32>) -> bool {
    return value.w >= 0x80000000u;
}

fn magnitude_of(value: vec4<u32>) -> U128 {
    return unsigned_of(select(value, negate128(value), is_negative128(value)));
}

fn with_sign(magnitude: U128, negative: bool) -> vec4<u32> {
    let most = vec4(vec3(0xffffffffu), 0x7fffffffu);
    let words = select(vec4(split64(magnitude.low), split64(magnitude.high)), most, magnitude.high >= SIGN64);
    return select(words, negate128(words), negative);
}

fn saturated(value: U256) -> U128 {
    let fill = select(ALL64, 0lu, is_zero_u128(value.high));
    return U128(value.low.high | fill, value.low.low | fill);
}

fn saturating_add(a: U128, b: U128) -> U128 {
    let sum = add_u128(a, b);
    return saturated(U256(U128(0lu, u64(less_u128(sum, a))), sum));
}

fn product64(a: u64, b: u64) -> U128 {
    return U128(multiply_high(a, b), a * b);
}

fn product128(a: U128, b: U128) -> U256 {
    let low = product64(a.low, b.low);
    if (a.high | b.high) == 0lu {
        return U256(U128(), low);
    }
    let first = add_u128(product64(a.high, b.low), U128(0lu, low.high));
    let second = add_u128(product64(a.low, b.high), U128(0lu, first.low));
    let high = add_u128(product64(a.high, b.high), add_u128(U128(0lu, first.high), U128(0lu, second.high)));
    return U256(high, U128(second.low, low.low));
}

fn multiple(value: vec4<u32>, factor: vec4<u32>) -> U128 {
    if all(factor == vec4(1u, 0u, 0u, 0u)) {
        return magnitude_of(value);
    }
    return saturated(product128(magnitude_of(value), unsigned_of(factor)));
}

// Loops 128 times, unless both fit 64 bits. A zero divisor saturates.
fn divide256(dividend: U256, divisor: U128) -> Quotient {
    if !less_u128(dividend.high, divisor) {
        return Quotient(U128(ALL64, ALL64), U128());
    }
    if is_zero_u128(dividend.high) && (dividend.low.high | divisor.high) == 0lu {
        let whole = dividend.low.low / divisor.low;
        return Quotient(U128(0lu, whole), U128(0lu, dividend.low.low - whole * divisor.low));
    }
    // The dividend's low half moves into the remainder, and the quotient's bits take its place.
    var division = Quotient(dividend.low, dividend.high);
    for (var step = 0u; step < 128u; step++) {
        let passes = division.remainder.high >= SIGN64;
        division.remainder = shift_left_u128(division.remainder, 1u);
        division.remainder.low |= division.whole.high >> 63u;
        division.whole = shift_left_u128(division.whole, 1u);
        if passes || !less_u128(division.remainder, divisor) {
            division.remainder = add_u128(division.remainder, negate_u128(divisor));
            division.whole.low |= 1lu;
        }
    }
    return division;
}

fn decimal_times(value: vec4<u32>, factor: vec4<u32>) -> vec4<u32> {
    return with_sign(multiple(value, factor), is_negative128(value));
}

fn decimal_mul(a: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    return with_sign(saturated(product128(magnitude_of(a), magnitude_of(b))), is_negative128(a ^ b));
}

fn signed_sum(x: U128, x_negative: bool, y: U128, y_negative: bool) -> vec4<u32> {
    if x_negative == y_negative {
        return with_sign(saturating_add(x, y), x_negative);
    }
    if less_u128(x, y) {
        return with_sign(add_u128(y, negate_u128(x)), y_negative);
    }
    return with_sign(add_u128(x, negate_u128(y)), x_negative);
}

// a * a_factor + b * b_factor, where one factor is 1.
fn decimal_add(a: vec4<u32>, a_factor: vec4<u32>, b: vec4<u32>, b_factor: vec4<u32>) -> vec4<u32> {
    return signed_sum(multiple(a, a_factor), is_negative128(a), multiple(b, b_factor), is_negative128(b));
}

fn decimal_sub(a: vec4<u32>, a_factor: vec4<u32>, b: vec4<u32>, b_factor: vec4<u32>) -> vec4<u32> {
    return signed_sum(multiple(a, a_factor), is_negative128(a), multiple(b, b_factor), !is_negative128(b));
}

fn decimal_negate(value: vec4<u32>) -> vec4<u32> {
    return negate128(value);
}

fn decimal_low_half(value: vec4<u32>) -> u64 {
    return join64(value.x, value.y);
}

// a * factor / b, truncated; zero if b is.
fn decimal_div(a: vec4<u32>, factor: vec4<u32>, b: vec4<u32>) -> vec4<u32> {
    let quotient = divide256(product128(magnitude_of(a), unsigned_of(factor)), magnitude_of(b));
    return select(with_sign(quotient.whole, is_negative128(a ^ b)), vec4(0u), all(b == vec4(0u)));
}

fn rounded_quotient(top: U128, bottom: U128, negative: bool, mode: u32) -> vec4<u32> {
    let division = divide256(U256(U128(), top), bottom);
    let rest = add_u128(bottom, negate_u128(division.remainder));
    let against_half = select(select(EQUAL, GREATER, less_u128(rest, division.remainder)), LESS, less_u128(division.remainder, rest));
    let outwards = rounds_outwards(mode, negative, (division.whole.low & 1lu) == 1lu, against_half);
    return with_sign(add_u128(division.whole, U128(0lu, u64(outwards && !is_zero_u128(division.remainder)))), negative);
}

// a / b as a whole number; anything if b is zero.
fn decimal_quotient(a: vec4<u32>, b: vec4<u32>, mode: u32) -> vec4<u32> {
    return rounded_quotient(magnitude_of(a), magnitude_of(b), is_negative128(a ^ b), mode);
}

// value * up / down, where one of those is 1.
fn decimal_rescale(value: vec4<u32>, up: vec4<u32>, down: vec4<u32>, mode: u32) -> vec4<u32> {
    if all(down == vec4(1u, 0u, 0u, 0u)) {
        return decimal_times(value, up);
    }
    return rounded_quotient(magnitude_of(value), unsigned_of(down), is_negative128(value), mode);
}

// The float nearest to value / divisor.
fn decimal_to_f64(value: vec4<u32>, divisor: vec4<u32>) -> u64 {
    let negative = is_negative128(value);
    let top = magnitude_of(value);
    let bottom = unsigned_of(divisor);
    if (top.high | bottom.high | ((top.low | bottom.low) >> 53u)) == 0lu {
        return f64_div(f64_round(negative, top.low, 0, false), f64_from_u64(bottom.low));
    }
    // With both top bits set, the quotient of this shift has 63 or 64 bits.
    let a = extended(negative, top, 0);
    let b = extended(false, bottom, 0);
    let division = divide256(U256(shift_right_u128(a.mantissa, 65u), shift_left_u128(a.mantissa, 63u)), b.mantissa);
    return f64_round(negative, division.whole.low, a.exponent - b.exponent - 63, !is_zero_u128(division.remainder));
}

// x * factor, with halves away from zero. An infinity or NaN unpacks to a number that saturates.
fn decimal_from_f64(x: u64, factor: vec4<u32>) -> vec4<u32> {
    let parts = unpack_float(x & ~SIGN64, 52u, 1023);
    let exact = product128(U128(0lu, parts.mantissa), unsigned_of(factor));
    // One bit after the point is kept, to round by.
    let count = u32(abs(parts.exponent + 1));
    var doubled = U128(ALL64, ALL64);
    if parts.exponent >= -1 {
        if count < 128u {
            doubled = saturated(product128(saturated(exact), shift_left_u128(U128(0lu, 1lu), count)));
        }
    } else if count >= 128u {
        doubled = shift_right_u128(exact.high, count - 128u);
    } else {
        let low = add_u128(shift_right_u128(exact.low, count), shift_left_u128(exact.high, 128u - count));
        doubled = saturated(U256(shift_right_u128(exact.high, count), low));
    }
    return with_sign(add_u128(shift_right_u128(doubled, 1u), U128(0lu, doubled.low & 1lu)), x >= SIGN64);
}
