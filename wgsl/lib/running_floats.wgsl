// The float sum and product of lib/running.wgsl. Their states have more digits and a wider range
// than any float, so a result is rounded once and overflows only if its true value does.

// Two bits of a state. Both together stand for NaN.
const FLAGS = 3u;
const NEGATIVE = 4u;

#if op == "float_sum"
// A mantissa of 112 bits, truncated; then 13 bits for the exponent, the sign, and the flags, which
// record an infinity of each sign.
const EXPONENT_BIAS = 2048;

fn unpack(state: State) -> Extended {
    let mantissa = to_u128(vec4(state.x & 0xffff0000u, state.yzw));
    return Extended((state.x & NEGATIVE) != 0u, mantissa, i32((state.x & 0xffffu) >> 3u) - EXPONENT_BIAS);
}

// Zero gets the least exponent, so it never shifts the other term of a sum.
fn pack(x: Extended, flags: u32) -> State {
    let words = to_state(x.mantissa);
    let scale = (u32(x.exponent + EXPONENT_BIAS) << 3u) | select(0u, NEGATIVE, x.negative);
    return vec4((words.x & 0xffff0000u) | select(scale, 0u, x.mantissa.high == 0lu) | flags, words.yzw);
}

fn combine(a: State, b: State) -> State {
    let x = unpack(a);
    let y = unpack(b);
    // Two spare bits hold the carry and the sign.
    let exponent = max(x.exponent, y.exponent) + 2;
    var term = shift_right_u128(y.mantissa, u32(exponent - y.exponent));
    if x.negative != y.negative {
        term = negate_u128(term);
    }
    var sum = add_u128(shift_right_u128(x.mantissa, u32(exponent - x.exponent)), term);
    let turned = sum.high >= SIGN64;
    if turned {
        sum = negate_u128(sum);
    }
    return pack(extended(x.negative != turned, sum, exponent), (a.x | b.x) & FLAGS);
}

#if not of_states
fn state_of(value: items_t) -> State {
    let negative = u64(value) >= items_SIGN;
    if items_magnitude(value) >= items_INFINITY {
        return State(select(1u + u32(negative), FLAGS, items_is_nan(value)), 0u, 0u, 0u);
    }
    let parts = unpack_float(items_magnitude(value), items_FRACTION_BITS, items_BIAS);
    return pack(extended(negative, U128(parts.mantissa, 0lu), parts.exponent - 64), 0u);
}
#endif

#if has_result
fn result_of(state: State) -> result_t {
    let flags = state.x & FLAGS;
    if flags != 0u {
        let quiet = u64(flags == FLAGS) << (result_FRACTION_BITS - 1u);
        return result_t(select(0lu, result_SIGN, flags == 2u) | result_INFINITY | quiet);
    }
    let x = unpack(state);
    let magnitude = round_float(x.mantissa.high, x.exponent + 64, x.mantissa.low != 0lu, result_FRACTION_BITS, result_BIAS);
    return result_t(select(0lu, result_SIGN, x.negative) | magnitude);
}
#endif

#else
// The low half is the 63-bit fraction of a mantissa in [1, 2), truncated. The high half is the
// exponent, then the sign, and the flags, which record a zero and an infinity.
const ZERO = 1u;
const INFINITE = 2u;

fn combine(a: State, b: State) -> State {
    let x = to_u128(a);
    let y = to_u128(b);
    let high = multiply_high(x.low | SIGN64, y.low | SIGN64);
    let carried = high >= SIGN64;
    let mantissa = select((high << 1u) | (((x.low | SIGN64) * (y.low | SIGN64)) >> 63u), high, carried);
    let exponent = (x.high >> 3u) + (y.high >> 3u) + u64(carried);
    let marks = ((a.z ^ b.z) & NEGATIVE) | ((a.z | b.z) & FLAGS);
    return to_state(U128((exponent << 3u) | u64(marks), mantissa & ~SIGN64));
}

#if not of_states
fn state_of(value: items_t) -> State {
    let magnitude = items_magnitude(value);
    let negative = select(0u, NEGATIVE, u64(value) >= items_SIGN);
    if magnitude == 0lu || magnitude >= items_INFINITY {
        return State(0u, 0u, negative | select(select(INFINITE, ZERO, magnitude == 0lu), FLAGS, items_is_nan(value)), 0u);
    }
    let parts = unpack_float(magnitude, items_FRACTION_BITS, items_BIAS);
    let zeros = leading_zeros64(parts.mantissa);
    let scale = bitcast<u32>(8 * (parts.exponent + 63 - i32(zeros)));
    return vec4(split64((parts.mantissa << zeros) & ~SIGN64), scale | negative, sign_fill(scale));
}

fn result_of(state: State) -> u64 {
    let negative = (state.z & NEGATIVE) != 0u;
    let flags = state.z & FLAGS;
    if flags != 0u {
        return select((u64(negative) << 63u) | select(F64_INFINITY, 0lu, flags == ZERO), F64_NAN, flags == FLAGS);
    }
    // Past 32 bits, any exponent of the same sign overflows or underflows alike.
    let scale = select(sign_fill(state.w) ^ 0x7fffffffu, state.z, state.w == sign_fill(state.z));
    return f64_round(negative, to_u128(state).low | SIGN64, (bitcast<i32>(scale) >> 3u) - 63, false);
}
#endif
#endif
