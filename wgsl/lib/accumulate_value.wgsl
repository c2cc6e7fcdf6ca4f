// The statements that fold row `number`, with its `value` of type `c`, into an accumulator of kind
// `op`: the `words` from word `at` of `record`, which belongs to `group`. Needs lib/aggregate_pass.wgsl.
#if op == "count"
add_word(record, at, 1u);
#elif op == "row"
raise_word(record, at, select(number + 1u, ~number, option != 0u));
#elif op == "sum" and c.kind == "float"
// The exact value, shifted to its place in a fixed-point number that spans the column's exponents.
let magnitude = ${c.name}_magnitude(value);
if magnitude != 0lu && magnitude < ${c.name}_INFINITY {
    let parts = unpack_float(magnitude, ${c.name}_FRACTION_BITS, ${c.name}_BIAS);
    let zeros = trailing_zeros64(parts.mantissa);
    let mantissa = parts.mantissa >> zeros;
    let bit = u32(parts.exponent + i32(zeros) - bitcast<i32>(option));
    let shifted = vec4(split64(mantissa << (bit % 32u)), u32((mantissa >> 32u) >> (32u - bit % 32u)), 0u);
    let negative = magnitude != u64(value);
    add_wide(record, at + bit / 32u, at + words, select(shifted, negate128(shifted), negative), 0u - u32(negative));
}
#elif op == "sum" and c.kind == "decimal"
add_wide(record, at, at + words, value, sign_fill(value.w));
#elif op == "sum"
let wide = ${c.name}_widen(value);
let fill = ${"0u - u32((u64(value) & " ~ c.name ~ "_SIGN) != 0lu)" if c.kind == "signed" else "0u"};
add_integer(record, at, words, wide, fill);
#elif op == "infinities"
// One word for each sign. A NaN sets both, as opposite infinities do.
if ${c.name}_magnitude(value) >= ${c.name}_INFINITY {
    let negative = u64(value) >= ${c.name}_SIGN;
    raise_word(record, at, u32(!negative | ${c.name}_is_nan(value)));
    raise_word(record, at + 1u, u32(negative | ${c.name}_is_nan(value)));
}
#elif c.bits == 128
raise_extreme(record, group, at, words, value ^ vec4(0u, 0u, 0u, 0x80000000u) ^ vec4(option));
#else
if !${c.name}_is_nan(value) {
    let key = ${c.name}_order(value) ^ select(0lu, ${c.name}_MASK, option != 0u);
    raise_extreme(record, group, at, words, vec4(split64(key), 0u, 0u));
}
#endif
