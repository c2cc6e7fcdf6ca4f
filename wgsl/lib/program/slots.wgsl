// Loads columns whose widths and nulls are known only at run time, `ROWS` rows at a time. Buffers are
// bound to slots in three banks, by the size of their elements. Needs lib/int64.wgsl.
//
// src/formula/slots.rs describes a column in four words: the offset of its values, that of its
// validity, its last row, and then a byte each for its two slots and the logarithm of its width.
#set each = range(slots.rows)

const ROWS = ${slots.rows}u;
const ALL_ROWS = ${2 ** slots.rows - 1}u;
const NO_SLOT = 0xffu;

// The bits of a value of any type, zero-extended.
#if slots.banks[2]
alias Value = vec4<u32>;
fn as32(value: Value) -> u32 { return value.x; }
fn as64(value: Value) -> u64 { return join64(value.x, value.y); }
fn as128(value: Value) -> vec4<u32> { return value; }
fn from32(bits: u32) -> Value { return vec4(bits, 0u, 0u, 0u); }
fn from64(bits: u64) -> Value { return vec4(split64(bits), 0u, 0u); }
fn from128(bits: vec4<u32>) -> Value { return bits; }
#else
alias Value = u64;
fn as32(value: Value) -> u32 { return u32(value); }
fn as64(value: Value) -> u64 { return value; }
fn from32(bits: u32) -> Value { return u64(bits); }
fn from64(bits: u64) -> Value { return bits; }
fn from128(bits: vec4<u32>) -> Value { return join64(bits.x, bits.y); }
#endif

// No array here is indexed by a variable, which would move it from registers to memory.
struct Rows {
    values: array<Value, ROWS>,
    // A bit for each row.
    valid: u32,
}

fn is_valid(rows: Rows, row: u32) -> bool {
    return ((rows.valid >> row) & 1u) == 1u;
}

fn byte_of(word: u32, index: u32) -> u32 {
    return (word >> (8u * index)) & 0xffu;
}

#for bank, element in [(0, "u32"), (1, "u64"), (2, "vec4<u32>")] if slots.banks[bank]
#for slot in range(slots.banks[bank])
var<storage, read> in${bank}_${slot}: array<${element}>;
#endfor

// Element `(offset + at) >> shift` of a slot for each row, or zeros if there is no such slot.
fn load_bank${bank}(slot: u32, offset: u32, at: array<u32, ROWS>, shift: u32) -> array<${element}, ROWS> {
#for i in each
    let index${i} = (offset + at[${i}]) >> shift;
#endfor
    var elements = array<${element}, ROWS>();
    switch slot {
#for slot in range(slots.banks[bank])
        case ${slot}u: {
#for i in each
            elements[${i}] = in${bank}_${slot}[index${i}];
#endfor
        }
#endfor
        default: {}
    }
    return elements;
}
#endfor

fn load_column(column: vec4<u32>, at: array<u32, ROWS>) -> Rows {
    let slot = byte_of(column.w, 0u);
    let validity_slot = byte_of(column.w, 1u);
    let width = byte_of(column.w, 2u);
    // The validity is used only after the values have been asked for, so both loads are in flight.
    var validity = array<u32, ROWS>();
    if validity_slot != NO_SLOT {
        validity = load_bank0(validity_slot, column.y, at, 5u);
    }
    var rows = Rows();
#for bank in [2, 1] if slots.banks[bank]
    if width == ${5 + bank}u {
        let elements = load_bank${bank}(slot, column.x, at, 0u);
#for i in each
        rows.values[${i}] = from${32 * 2 ** bank}(elements[${i}]);
#endfor
    } else
#endfor
    {
        let words = load_bank0(slot, column.x, at, 5u - width);
        let mask = 0xffffffffu >> (32u - (1u << width));
#for i in each
        rows.values[${i}] = from32((words[${i}] >> (((column.x + at[${i}]) << width) & 31u)) & mask);
#endfor
    }
    rows.valid = ALL_ROWS;
    if validity_slot != NO_SLOT {
        rows.valid = 0u;
#for i in each
        rows.valid |= ((validity[${i}] >> ((column.y + at[${i}]) & 31u)) & 1u) << ${i}u;
#endfor
    }
    return rows;
}
