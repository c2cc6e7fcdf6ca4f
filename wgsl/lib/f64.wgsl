// Software binary64 on u64, correctly rounded to nearest even. Needs lib/int64.wgsl.

const F64_ONE = 0x3ff0000000000000lu;
const F64_INFINITY = 0x7ff0000000000000lu;
const F64_NAN = 0x7ff8000000000000lu;

// A finite magnitude, mantissa * 2^exponent.
struct Unpacked {
    mantissa: u64,
    exponent: i32,
}

// Unpacks a finite float of any IEEE width from its bits, less the sign.
fn unpack_float(magnitude: u64, fraction_bits: u32, bias: i32) -> Unpacked {
    let field = max(u32(magnitude >> fraction_bits), 1u);
    let mantissa = magnitude - (u64(field - 1u) << fraction_bits);
    return Unpacked(mantissa, i32(field) - bias - i32(fraction_bits));
}

// The float nearest to mantissa * 2^exponent, less its sign, in any IEEE width. `inexact` says that
// the true magnitude is a little more, by less than 2^exponent; the mantissa must then be longer
// than the float's.
fn round_float(mantissa: u64, exponent: i32, inexact: bool, fraction_bits: u32, bias: i32) -> u64 {
    let zeros = leading_zeros64(mantissa);
    let field = exponent + 63 - i32(zeros) + bias;
    let dropped = 63u - fraction_bits + u32(max(0, 1 - field));
    if mantissa == 0lu || dropped > 64u {
        return 0lu;
    }
    if field > 2 * bias {
        return u64(2 * bias + 1) << fraction_bits;
    }
    let normal = mantissa << zeros;
    let kept = (normal >> 1u) >> (dropped - 1u);
    let rest = normal << (64u - dropped);
    let up = (rest > SIGN64) | ((rest == SIGN64) & (inexact | ((kept & 1lu) == 1lu)));
    // The implicit bit adds one to the exponent field, and so does a carry out of the fraction.
    return (u64(max(field, 1) - 1) << fraction_bits) + kept + u64(up);
}

fn f64_round(negative: bool, mantissa: u64, exponent: i32, inexact: bool) -> u64 {
    return (u64(negative) << 63u) | round_float(mantissa, exponent, inexact, 52u, 1023);
}

fn f64_from_u64(value: u64) -> u64 {
    return f64_round(false, value, 0, false);
}

// A nonzero finite magnitude, with its mantissa in [2^52, 2^53).
fn f64_normalize(magnitude: u64) -> Unpacked {
    let parts = unpack_float(magnitude, 52u, 1023);
    let shift = leading_zeros64(parts.mantissa) - 11u;
    return Unpacked(parts.mantissa << shift, parts.exponent - i32(shift));
}

fn f64_div(dividend: u64, divisor: u64) -> u64 {
    let sign = (dividend ^ divisor) & SIGN64;
    let a = dividend & ~SIGN64;
    let b = divisor & ~SIGN64;
    if max(a, b) > F64_INFINITY || (a == b && (a == 0lu || a == F64_INFINITY)) {
        return F64_NAN;
    }
    if a == F64_INFINITY || b == 0lu {
        return sign | F64_INFINITY;
    }
    if a == 0lu || b == F64_INFINITY {
        return sign;
    }
    let top = f64_normalize(a);
    let bottom = f64_normalize(b);
    var division = start_division(top.mantissa << 9u, bottom.mantissa << 9u);
    let high = next_digit(&division);
    let low = next_digit(&division);
    let quotient = (high << 28u) + low + u64(division.remainder >= division.divisor);
    let exact = (division.remainder == 0lu) | (division.remainder == division.divisor);
    return f64_round(sign != 0lu, quotient, top.exponent - bottom.exponent - 56, !exact);
}
