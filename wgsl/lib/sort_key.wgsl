// The 64-bit key that ascends with the value of input `source`. Needs lib/rows.wgsl.
// `is_wide` marks a value that the key cannot hold, and `is_merged` one that shares its key.

#if source.kind == "float"
// One of `NanPlace` in src/ops/extent.rs: 0 by its bits, 1 below all numbers, 2 above them.
param nan_place: u32;

fn is_merged(value: source_t) -> bool {
    return (params.nan_place != 0u) & (source_is_nan(value) | (u64(value) == source_SIGN));
}

fn sort_key(value: source_t) -> u64 {
    let above = source_SIGN + source_INFINITY + 1lu;
    let below = source_MASK - above;
    let merged = select(source_SIGN, select(below, above, params.nan_place == 2u), source_is_nan(value));
    return select(source_order(value), merged, is_merged(value));
}
#else
fn is_merged(value: source_t) -> bool { return false; }
#endif

#if source.kind == "string"
// Up to seven bytes, then the length, which puts a string before its extensions by NUL.
fn sort_key(view: vec4<u32>) -> u64 {
    let size = min(view.x, 7u);
    return join64(swap_bytes(low_bytes(view.z, size - min(size, 4u))) | size, swap_bytes(low_bytes(view.y, size)));
}
fn is_wide(view: vec4<u32>) -> bool { return view.x > 7u; }
#elif source.kind == "decimal"
fn sort_key(value: vec4<u32>) -> u64 { return join64(value.x, value.y) ^ SIGN64; }
fn is_wide(value: vec4<u32>) -> bool { return any(value.zw != vec2(sign_fill(value.y))); }
#else
#if source.kind != "float"
fn sort_key(value: source_t) -> u64 { return source_order(value); }
#endif
fn is_wide(value: source_t) -> bool { return false; }
#endif
