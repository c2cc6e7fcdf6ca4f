// The arithmetic and conversions of the integer or Boolean type `t`, for lib/program/functions.wgsl.
// Arithmetic wraps. Division works on magnitudes, because drivers disagree on signed remainders.
#set T = t.name
#set constant = "var<private>" if t.dynamic is defined else "const"
#set word = "u64" if t.bits == 64 else "u32"
const ${T}_ZERO = ${word}(0);
const ${T}_ONE = ${word}(1);
${constant} ${T}_BITS = ${t.bits}u;
${constant} ${T}_ALL = ${word}(${2 ** t.bits - 1}${"lu" if t.bits == 64 else "u"});
${constant} ${T}_MAX = ${2 ** (t.bits - (t.kind == "signed") | int) - 1}lu;

fn ${T}_is_negative(a: ${T}_t) -> bool { return u64(a) > ${T}_MAX; }
fn ${T}_add(a: ${T}_t, b: ${T}_t) -> ${T}_t { return (a + b) & ${T}_ALL; }
fn ${T}_sub(a: ${T}_t, b: ${T}_t) -> ${T}_t { return (a - b) & ${T}_ALL; }
fn ${T}_mul(a: ${T}_t, b: ${T}_t) -> ${T}_t { return (a * b) & ${T}_ALL; }
fn ${T}_bit_and(a: ${T}_t, b: ${T}_t) -> ${T}_t { return a & b; }
fn ${T}_bit_or(a: ${T}_t, b: ${T}_t) -> ${T}_t { return a | b; }
fn ${T}_bit_xor(a: ${T}_t, b: ${T}_t) -> ${T}_t { return a ^ b; }
fn ${T}_bit_not(a: ${T}_t) -> ${T}_t { return a ^ ${T}_ALL; }
fn ${T}_negate(a: ${T}_t) -> ${T}_t { return ${T}_sub(${T}_ZERO, a); }
fn ${T}_negate_if(a: ${T}_t, negative: bool) -> ${T}_t { return select(a, ${T}_negate(a), negative); }
fn ${T}_abs(a: ${T}_t) -> ${T}_t { return ${T}_negate_if(a, ${T}_is_negative(a)); }
fn ${T}_sign(a: ${T}_t) -> ${T}_t { return ${T}_negate_if(min(a, ${T}_ONE), ${T}_is_negative(a)); }

fn ${T}_div(a: ${T}_t, b: ${T}_t) -> ${T}_t {
    let quotient = select(${T}_abs(a) / max(${T}_abs(b), ${T}_ONE), ${T}_ZERO, b == ${T}_ZERO);
    return ${T}_negate_if(quotient, ${T}_is_negative(a ^ b));
}

fn ${T}_rem(a: ${T}_t, b: ${T}_t) -> ${T}_t {
    return ${T}_negate_if(${T}_abs(a) % max(${T}_abs(b), ${T}_ONE), ${T}_is_negative(a));
}

// Whether truncating a / b went up.
fn ${T}_rounded_up(a: ${T}_t, b: ${T}_t) -> bool {
    return (${T}_rem(a, b) != ${T}_ZERO) & ${T}_is_negative(a ^ b);
}

fn ${T}_floor_div(a: ${T}_t, b: ${T}_t) -> ${T}_t {
    return ${T}_sub(${T}_div(a, b), ${word}(${T}_rounded_up(a, b)));
}

fn ${T}_floor_mod(a: ${T}_t, b: ${T}_t) -> ${T}_t {
    return ${T}_add(${T}_rem(a, b), select(${T}_ZERO, b, ${T}_rounded_up(a, b)));
}

// Loops once for each bit of the exponent. A negative power is truncated, as a division is.
fn ${T}_pow(a: ${T}_t, b: ${T}_t) -> ${T}_t {
    var power = ${T}_ONE;
    var square = a;
    for (var bits = b; bits != ${T}_ZERO; bits >>= 1u) {
        power *= select(${T}_ONE, square, (bits & ${T}_ONE) == ${T}_ONE);
        square *= square;
    }
    return select(power & ${T}_ALL, ${T}_ZERO, ${T}_is_negative(b) & (${T}_abs(a) != ${T}_ONE));
}

fn ${T}_shl(a: ${T}_t, b: ${T}_t) -> ${T}_t {
    return select(${T}_ZERO, (a << (u32(b) & (${T}_BITS - 1u))) & ${T}_ALL, b < ${word}(${T}_BITS));
}

fn ${T}_shr(a: ${T}_t, b: ${T}_t) -> ${T}_t {
    let fill = select(${T}_ZERO, ${T}_ALL, ${T}_is_negative(a));
    return select(${T}_ZERO, ((a ^ fill) >> (u32(b) & (${T}_BITS - 1u))) ^ fill, b < ${word}(${T}_BITS));
}

#if t.kind == "bool"
fn ${T}_from_integer(wide: u64, negative: bool) -> u32 { return u32(wide != 0lu); }
fn ${T}_from_f64(x: u64) -> u32 { return u32((x & ~SIGN64) != 0lu); }
#else
fn ${T}_from_integer(wide: u64, negative: bool) -> ${T}_t { return ${word}(wide) & ${T}_ALL; }

// The largest magnitude that the type holds with the sign of `x`.
fn ${T}_reach(x: u64) -> u64 {
    return select(${T}_MAX, ${T ~ "_SIGN" if t.kind == "signed" else "0lu"}, x >= SIGN64);
}

// Truncates and saturates; NaN gives zero.
fn ${T}_from_f64(x: u64) -> ${T}_t {
    let magnitude = select(min(f64_to_u64(x & ~SIGN64), ${T}_reach(x)), 0lu, (x & ~SIGN64) > F64_INFINITY);
    return ${T}_negate_if(${word}(magnitude), x >= SIGN64);
}

fn ${T}_holds_f64(x: u64) -> bool {
    let a = x & ~SIGN64;
    return a < F64_PAST_U64 && f64_trunc(a) == a && f64_to_u64(a) <= ${T}_reach(x);
}
#endif
