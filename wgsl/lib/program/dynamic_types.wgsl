// Sets the constants of a dynamic type, whose functions then serve every integer or every float of up
// to 64 bits. `code` is from `DynamicType::code` in src/formula/dynamic_type.rs.
#macro type_setter(t, arithmetic)
#set T = t.name
fn ${T}_is(code: u32) {
    let bits = code & 0xffu;
    let detail = (code >> 8u) & 0xffu;
    ${T}_MASK = 0xfffffffffffffffflu >> (64u - bits);
#if t.kind == "float"
    ${T}_SIGN = 1lu << (bits - 1u);
    ${T}_FRACTION_BITS = detail;
    ${T}_BIAS = i32(1u << (bits - detail - 2u)) - 1;
    ${T}_INFINITY = ${T}_SIGN - (1lu << detail);
#else
    // An unsigned type is a signed one without a sign bit.
    ${T}_SIGN = u64(detail) << (bits - 1u);
#if arithmetic
    ${T}_BITS = bits;
    ${T}_ALL = ${T}_MASK;
    ${T}_MAX = ${T}_MASK ^ ${T}_SIGN;
#endif
#endif
}
#endmacro
