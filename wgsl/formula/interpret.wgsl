// Runs the bytecode of src/formula/interpret over a span of rows. It is an accumulator machine: an
// instruction takes operands from constants, registers or the last result, and may copy its own
// result to a register. A thread runs each instruction on several rows, which shares the decoding and
// keeps several loads in flight. Registers are variables behind a `switch`, since an indexed array
// would live in memory and take twice as long.
//
// An instruction is 16 bytes: the opcode, the destination, eight operands, an argument, a spare byte,
// and two bytes each for the types of its first operand and of its result.
#if formula.hardware_f64
enable wgpu_f64;
#endif
#from "lib/program/dynamic_types.wgsl" import type_setter
#include "lib/int64.wgsl"
#include "lib/ballot.wgsl"
#include "lib/program/functions.wgsl"
#include "lib/program/slots.wgsl"
#set each = range(slots.rows)

param rows: u32;
param first_row: u32;
// The rows that a thread takes in all, a multiple of ROWS.
param steps: u32;
param instructions: u32;
// For each output slot of words, the word at which its bitmap begins, or NO_BITMAP.
param bitmaps: vec4<u32>;
// The instructions, and after them the constants and the descriptions of columns.
param code: array<vec4<u32>, ${entries}>;

const NO_BITMAP = 0xffffffffu;

// As in src/formula/interpret/bytecode.rs. An operand below REGISTERS is an entry of `code`.
const LOAD = 0u;
const STORE = 1u;
const REGISTERS = 0x80u;
const ROW_NUMBER = 0xfcu;
const NULL_VALUE = 0xfdu;
const LAST_RESULT = 0xfeu;
const NO_OPERAND = 0xffu;

#for t in formula.types if t.dynamic is defined
${type_setter(t, true)}
#endfor

#for index in range(registers)
var<private> register${index}: Rows;
#endfor
// The rows in hand. Those past the end repeat the last one.
var<private> rows_at: array<u32, ROWS>;
// For each output slot of words, the word of its bitmap that this lane will store.
var<private> bitmap_words: vec4<u32>;

fn instruction_byte(instruction: vec4<u32>, index: u32) -> u32 {
    return byte_of(instruction[index / 4u], index % 4u);
}

fn operand(instruction: vec4<u32>, index: u32) -> u32 {
    return instruction_byte(instruction, 2u + index);
}

fn fetch(source: u32) -> Rows {
    var rows: Rows;
    if source < REGISTERS {
        let value = from128(params.code[source]);
#for i in each
        rows.values[${i}] = value;
#endfor
        rows.valid = ALL_ROWS;
    } else {
        switch source {
#for index in range(registers)
            case REGISTERS + ${index}u: { rows = register${index}; }
#endfor
            default: {
                let is_number = source == ROW_NUMBER;
#for i in each
                rows.values[${i}] = from32(select(0u, params.first_row + rows_at[${i}], is_number));
#endfor
                rows.valid = select(0u, ALL_ROWS, is_number);
            }
        }
    }
    return rows;
}

fn value_at(rows: Rows, row: u32) -> Value {
    var value = rows.values[0];
#for i in range(1, slots.rows)
    value = select(value, rows.values[${i}], row == ${i}u);
#endfor
    return value;
}

fn set_value(rows: ptr<function, Rows>, row: u32, value: Value) {
#for i in each
    (*rows).values[${i}] = select((*rows).values[${i}], value, row == ${i}u);
#endfor
}

#if formula.reads_memory
fn as_memory(value: Value) -> Memory {
    return Memory(value.x, value.y);
}
#endif

// Records the `failing` rows of a check. Its third operand has their numbers, and its fourth is true
// or null for those that are excused.
fn raise_faults(instruction: vec4<u32>, failing: u32) {
    let numbers = fetch(operand(instruction, 2u));
    let excused = fetch(operand(instruction, 3u));
    let raising = failing & numbers.valid & excused.valid;
    var complement = 0u;
#for i in each
    if ((raising >> ${i}u) & 1u) == 1u && as32(excused.values[${i}]) == 0u {
        complement = max(complement, ~as32(numbers.values[${i}]));
    }
#endfor
#for index in range(formula.faults)
    if complement != 0u && instruction_byte(instruction, 10u) == ${index}u {
        atomicMax(&fault${index}, complement);
    }
#endfor
}

#for bank, element in [(0, "u32"), (1, "u64"), (2, "vec4<u32>")] if outputs[bank]
#for slot in range(outputs[bank])
var<storage, read_write> out${bank}_${slot}: array<${element}>;
#endfor

// Stores the element of each row that has its bit in `stored`.
fn store_bank${bank}(slot: u32, at: array<u32, ROWS>, elements: array<${element}, ROWS>, stored: u32) {
    switch slot {
#for slot in range(outputs[bank])
        case ${slot}u: {
#for i in each
            if (stored & ${2 ** i}u) != 0u { out${bank}_${slot}[at[${i}]] = elements[${i}]; }
#endfor
        }
#endfor
        default: {}
    }
}
#endfor

// Where a thread is: its subgroup's first row, and the steps that the subgroup has taken from there.
struct Place {
    start: u32,
    step: u32,
    lane: u32,
    lanes: u32,
}

fn row_of(place: Place, row: u32) -> u32 {
    return place.start + (place.step + row) * place.lanes + place.lane;
}

fn store_bits(slot: u32, bits: u32, place: Place) {
    var word = 0u;
#for i in each
    word |= ballot_word_bits(subgroupBallot((bits & ${2 ** i}u) != 0u), (place.step + ${i}u) * place.lanes, place.lane, place.lanes);
#endfor
    bitmap_words |= select(vec4(0u), vec4(word), vec4(slot) == vec4(0u, 1u, 2u, 3u));
}

// Narrow values and bitmaps are stored a whole word at a time, with zeros after the last row.
fn store_column(column: vec4<u32>, rows: Rows, place: Place) {
    let slot = byte_of(column.w, 0u);
    let width = byte_of(column.w, 2u);
    var inside = 0u;
    var at: array<u32, ROWS>;
#for i in each
    inside |= u32(row_of(place, ${i}u) < params.rows) << ${i}u;
    at[${i}] = column.x + rows_at[${i}];
#endfor
    if byte_of(column.w, 1u) != NO_SLOT {
        store_bits(byte_of(column.w, 1u), rows.valid & inside, place);
    }
    if width == 0u {
        var bits = 0u;
#for i in each
        bits |= u32(as32(rows.values[${i}]) == 1u) << ${i}u;
#endfor
        store_bits(slot, bits & inside, place);
    }
#for bank in [2, 1] if outputs[bank]
    else if width == ${5 + bank}u {
        store_bank${bank}(slot, at, array(
#for i in each
            as${32 * 2 ** bank}(rows.values[${i}]),
#endfor
        ), inside);
    }
#endfor
    else {
        var words: array<u32, ROWS>;
#for i in each
        words[${i}] = as32(rows.values[${i}]);
#endfor
        if width < 5u {
            let within = place.lane & ((32u >> width) - 1u);
#for i in each
            words[${i}] = select(0u, words[${i}] << (within << width), (inside & ${2 ** i}u) != 0u);
            words[${i}] |= subgroupShuffleXor(words[${i}], 1u);
            words[${i}] |= select(0u, subgroupShuffleXor(words[${i}], 2u), width == 3u);
            at[${i}] >>= 5u - width;
#endfor
            inside = select(0u, inside, within == 0u);
        }
        store_bank0(slot, at, words, inside);
    }
}

fn run(place: Place) {
#for i in each
    rows_at[${i}] = min(row_of(place, ${i}u), params.rows - 1u);
#endfor
    var result: Rows;
    var second: Rows;
    for (var counter = 0u; counter < params.instructions; counter++) {
        let instruction = params.code[counter];
        let argument = instruction_byte(instruction, 10u);
        if operand(instruction, 1u) == LAST_RESULT {
            second = result;
        } else if operand(instruction, 1u) != NO_OPERAND {
            second = fetch(operand(instruction, 1u));
        }
        if operand(instruction, 0u) < LAST_RESULT {
            result = fetch(operand(instruction, 0u));
        }
        switch instruction_byte(instruction, 0u) {
            // Loads a column: at the rows in hand, or at those of the operand if there is one.
            case LOAD: {
                let column = params.code[argument];
                var at = rows_at;
                var valid = ALL_ROWS;
                if operand(instruction, 0u) != NO_OPERAND {
#for i in each
                    at[${i}] = min(as32(result.values[${i}]), column.z);
#endfor
                    valid = result.valid;
                }
                result = load_column(column, at);
                result.valid &= valid;
            }
            case STORE: {
                store_column(params.code[argument], result, place);
            }
${cases}
            default: {}
        }
        if instruction_byte(instruction, 1u) != NO_OPERAND {
            switch instruction_byte(instruction, 1u) {
#for index in range(registers)
                case REGISTERS + ${index}u: { register${index} = result; }
#endfor
                default: {}
            }
        }
    }
}

@compute @workgroup_size(256)
fn main(
    @builtin(workgroup_id) group: vec3<u32>,
    @builtin(subgroup_id) subgroup: u32,
    @builtin(subgroup_invocation_id) lane: u32,
    @builtin(subgroup_size) lanes: u32,
) {
    let steps = whole_word_steps(params.steps, lanes);
    let start = (group.x * 256u + subgroup * lanes) * steps;
    for (var step = 0u; step < steps && start + step * lanes < params.rows; step += ROWS) {
        run(Place(start, step, lane, lanes));
    }
    if holds_word(start, steps, lane, lanes, params.rows) {
#for slot in range(outputs[0])
        if params.bitmaps[${slot}] != NO_BITMAP {
            out0_${slot}[params.bitmaps[${slot}] + start / 32u + lane] = bitmap_words[${slot}];
        }
#endfor
    }
}
