// Macros over a column's physical type.

// How a kernel holds one value: narrow types are zero-extended, and a string is its view.
#macro stored(bits)
${"vec4<u32>" if bits == 128 else "u64" if bits == 64 else "u32"}
#endmacro

// An expression for element `at` of `buffer`. WGSL has no loads below 32 bits.
#macro load(buffer, bits, at)
#if bits >= 32
${buffer}[${at}]
#else
(${buffer}[(${at}) / ${32 // bits}u] >> ((${at}) % ${32 // bits}u * ${bits}u)) & ${2 ** bits - 1}u
#endif
#endmacro

// Functions on the values of column `c`, each prefixed with its name. Floats are handled on their
// bits, because Metal flushes subnormals and assumes that there is no NaN.
// The constants of a `dynamic` type are variables, which lib/program/dynamic_types.wgsl sets.
#macro value_functions(c)
#set constant = "var<private>" if c.dynamic is defined else "const"
alias ${c.name}_t = ${stored(c.bits)};
#if c.bits <= 64
${constant} ${c.name}_SIGN = ${2 ** (c.bits - 1)}lu;
${constant} ${c.name}_MASK = ${2 ** c.bits - 1}lu;

// An integer, extended to 64 bits.
fn ${c.name}_widen(value: ${c.name}_t) -> u64 {
    return ${"(u64(value) ^ " ~ c.name ~ "_SIGN) - " ~ c.name ~ "_SIGN" if c.kind == "signed" else "u64(value)"};
}

// A key of the same width that ascends with the value, in totalOrder for floats; and its inverse.
#if c.kind == "float"
fn ${c.name}_order(value: ${c.name}_t) -> u64 {
    return u64(value) ^ select(${c.name}_SIGN, ${c.name}_MASK, u64(value) >= ${c.name}_SIGN);
}
fn ${c.name}_from_order(key: u64) -> ${c.name}_t {
    return ${c.name}_t(key ^ select(${c.name}_MASK, ${c.name}_SIGN, key >= ${c.name}_SIGN));
}
#else
#set flip = c.name ~ "_SIGN" if c.kind == "signed" else "0lu"
fn ${c.name}_order(value: ${c.name}_t) -> u64 { return u64(value) ^ ${flip}; }
fn ${c.name}_from_order(key: u64) -> ${c.name}_t { return ${c.name}_t(key ^ ${flip}); }
#endif
#endif

#if c.kind == "float"
#set fraction = {16: 10, 32: 23, 64: 52}[c.bits]
${constant} ${c.name}_FRACTION_BITS = ${fraction}u;
${constant} ${c.name}_BIAS = ${2 ** (c.bits - fraction - 2) - 1}i;
${constant} ${c.name}_INFINITY = ${2 ** (c.bits - 1) - 2 ** fraction}lu;
fn ${c.name}_magnitude(value: ${c.name}_t) -> u64 { return u64(value) & ~${c.name}_SIGN; }
fn ${c.name}_is_nan(value: ${c.name}_t) -> bool { return ${c.name}_magnitude(value) > ${c.name}_INFINITY; }
#else
fn ${c.name}_is_nan(value: ${c.name}_t) -> bool { return false; }
#endif
#endmacro
