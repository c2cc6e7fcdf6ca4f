// The arithmetic and conversions of the float type `t`, for lib/program/functions.wgsl. Narrow types
// compute in binary64, which has more than twice their digits, so rounding twice still rounds correctly.
#set T = t.name

#if t.bits == 64 and t.dynamic is not defined
fn ${T}_to_f64(a: u64) -> u64 { return a; }
fn ${T}_from_f64(x: u64) -> u64 { return x; }
#else
fn ${T}_to_f64(a: ${T}_t) -> u64 {
#if t.dynamic is defined
    if ${T}_FRACTION_BITS == 52u { return a; }
#endif
    let negative = u64(a) >= ${T}_SIGN;
    if ${T}_magnitude(a) >= ${T}_INFINITY {
        return (u64(negative) << 63u) | select(F64_INFINITY, F64_NAN, ${T}_is_nan(a));
    }
    let parts = unpack_float(${T}_magnitude(a), ${T}_FRACTION_BITS, ${T}_BIAS);
    return f64_round(negative, parts.mantissa, parts.exponent, false);
}

fn ${T}_from_f64(x: u64) -> ${T}_t {
#if t.dynamic is defined
    if ${T}_FRACTION_BITS == 52u { return x; }
#endif
    // An infinity or NaN unpacks to a number that overflows.
    let parts = unpack_float(x & ~SIGN64, 52u, 1023);
    let magnitude = round_float(parts.mantissa, parts.exponent, false, ${T}_FRACTION_BITS, ${T}_BIAS);
    let quiet = u64((x & ~SIGN64) > F64_INFINITY) << (${T}_FRACTION_BITS - 1u);
    return ${T}_t(select(0lu, ${T}_SIGN, x >= SIGN64) | magnitude | quiet);
}
#endif

fn ${T}_from_integer(wide: u64, negative: bool) -> ${T}_t {
    let magnitude = round_float(select(wide, 0lu - wide, negative), 0, false, ${T}_FRACTION_BITS, ${T}_BIAS);
    return ${T}_t(select(0lu, ${T}_SIGN, negative) | magnitude);
}

#for op in ["add", "sub", "mul", "div", "rem", "floor_mod", "pow"]
fn ${T}_${op}(a: ${T}_t, b: ${T}_t) -> ${T}_t { return ${T}_from_f64(f64_${op}(${T}_to_f64(a), ${T}_to_f64(b))); }
#endfor
#for op in ["sqrt", "exp", "ln", "log10", "log2", "floor", "ceil", "round", "trunc"]
fn ${T}_${op}(a: ${T}_t) -> ${T}_t { return ${T}_from_f64(f64_${"nearest" if op == "round" else op}(${T}_to_f64(a))); }
#endfor

fn ${T}_floor_div(a: ${T}_t, b: ${T}_t) -> ${T}_t { return ${T}_floor(${T}_div(a, b)); }
fn ${T}_negate(a: ${T}_t) -> ${T}_t { return ${T}_t(u64(a) ^ ${T}_SIGN); }
fn ${T}_abs(a: ${T}_t) -> ${T}_t { return ${T}_t(${T}_magnitude(a)); }

fn ${T}_sign(a: ${T}_t) -> ${T}_t {
    let unit = (u64(a) & ${T}_SIGN) | u64(${T}_from_f64(F64_ONE));
    return select(${T}_t(select(unit, 0lu, ${T}_magnitude(a) == 0lu)), a, ${T}_is_nan(a));
}
