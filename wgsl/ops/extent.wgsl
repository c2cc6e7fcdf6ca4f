// Writes one extent a workgroup over `source`: of its sort keys, or with `exponents` of the powers
// of two that its floats cover. A thread takes at most 1,024 rows.
#include "lib/rows.wgsl"

// As src/ops/extent.rs reads it.
struct Extent {
    low: u64,
    high: u64,
    any_bits: u64,
    all_bits: u64,
    flags: u64,
}

const NO_ROWS = Extent(0xfffffffffffffffflu, 0lu, 0lu, 0xfffffffffffffffflu, 0lu);

fn combine(a: Extent, b: Extent) -> Extent {
    return Extent(min(a.low, b.low), max(a.high, b.high), a.any_bits | b.any_bits, a.all_bits & b.all_bits, a.flags | b.flags);
}

param out_index: u32;
var<storage, read_write> out: array<Extent>;
var<workgroup> extents: array<Extent, 256>;

// Every thread must call it.
fn store_combined(thread_extent: Extent, thread: u32, group: u32) {
    extents[thread] = thread_extent;
    for (var distance = 128u; distance > 0u; distance /= 2u) {
        workgroupBarrier();
        if thread < distance {
            extents[thread] = combine(extents[thread], extents[thread + distance]);
        }
    }
    if thread == 0u {
        out[params.out_index + group] = extents[0];
    }
}

const HAS_NULL = 1lu;
const HAS_WIDE = 2lu;
const HAS_MERGED = 4lu;
const HAS_LONG = 8lu;
const HAS_JUMP = 16lu;

#if exponents
#include "lib/f64.wgsl"
param exponent_bias: u32;

fn extent_of(value: source_t) -> Extent {
    var extent = NO_ROWS;
    let magnitude = source_magnitude(value);
    if magnitude >= source_INFINITY {
        extent.flags = HAS_WIDE;
    } else if magnitude != 0lu {
        let parts = unpack_float(magnitude, source_FRACTION_BITS, source_BIAS);
        let exponent = u32(parts.exponent + i32(params.exponent_bias));
        extent.low = u64(exponent + trailing_zeros64(parts.mantissa));
        extent.high = u64(exponent + source_FRACTION_BITS + 1u);
    }
    return extent;
}
#else
#include "lib/sort_key.wgsl"

fn extent_of(value: source_t) -> Extent {
    let key = sort_key(value);
    var flags = select(0lu, HAS_WIDE, is_wide(value)) | select(0lu, HAS_MERGED, is_merged(value));
#if source.kind == "string"
    flags |= select(0lu, HAS_LONG, value.x > 128u);
#endif
    return Extent(key, key, key, key, flags);
}
#endif

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(num_workgroups) groups: vec3<u32>,
    @builtin(local_invocation_index) thread: u32,
) {
    var extent = NO_ROWS;
#if not exponents
    let first_key = sort_key(source_get(0u));
#endif
    // Seeing the last row more than once changes nothing, and keeps four loads in flight.
    for (var first = group.x * 1024u + thread; first < params.rows; first += groups.x * 1024u) {
#for i in range(4)
        let row${i} = min(first + ${256 * i}u, params.rows - 1u);
        let value${i} = source_get(row${i});
        let valid${i} = source_valid(row${i});
#endfor
#for i in range(4)
        if valid${i} {
            extent = combine(extent, extent_of(value${i}));
#if not exponents
            extent.flags |= select(HAS_JUMP, 0lu, sort_key(value${i}) - first_key == u64(row${i}));
#endif
        } else {
            extent.flags |= HAS_NULL;
        }
#endfor
    }
    store_combined(extent, thread, group.x);
}
