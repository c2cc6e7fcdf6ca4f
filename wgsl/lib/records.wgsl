// Atomic updates of a group's record, in the workgroup's `near` table or the device's `far` one.
// Only 32-bit atomics are portable, so wide sums are limbs that pass their carries up. Any
// interleaving gives the same total, modulo the accumulator's width.

var<storage, read_write> far: array<atomic<u32>>;
var<workgroup> near: array<atomic<u32>, ${near_words}>;

// Word w of a record is at `first + w * step`.
struct Record {
    is_near: bool,
    first: u32,
    step: u32,
}

fn add_word(record: Record, word: u32, addend: u32) -> u32 {
    let at = record.first + word * record.step;
    if record.is_near {
        return atomicAdd(&near[at], addend);
    }
    return atomicAdd(&far[at], addend);
}

// Adds `addend + carry` to one limb and returns the carry out of it.
fn add_limb(record: Record, word: u32, addend: u32, carry: u32) -> u32 {
    let sum = addend + carry;
    if sum == 0u {
        return carry;
    }
    return u32(add_word(record, word, sum) + sum < sum);
}

// Adds a 128-bit value, extended by the word `fill`, to the limbs `first..end`.
fn add_wide(record: Record, first: u32, end: u32, value: vec4<u32>, fill: u32) {
    var rest = value;
    var carry = 0u;
    for (var word = first; word < end; word++) {
        carry = add_limb(record, word, rest.x, carry);
        rest = vec4(rest.yzw, fill);
        if all(rest == vec4(fill)) && fill + carry == 0u {
            break;
        }
    }
}

// Reading first spares the atomic for all but the few rows that raise the word.
fn raise_word(record: Record, word: u32, value: u32) {
    let at = record.first + word * record.step;
    if record.is_near {
        if value > atomicLoad(&near[at]) {
            atomicMax(&near[at], value);
        }
    } else if value > atomicLoad(&far[at]) {
        atomicMax(&far[at], value);
    }
}
