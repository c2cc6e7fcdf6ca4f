//! Reads the descriptions of a ZSTD block's Huffman and FSE tables, and restates them for the kernels
//! that build the tables. `None` means that a description is not valid.

use std::iter::repeat_n;

const MAX_CODE_BITS: usize = 11;
const MAX_WEIGHT_ACCURACY_LOG: u32 = 6;
/// A symbol's count if its probability is "less than one".
const RARE: i16 = -1;

/// One of the three kinds of code in a sequence.
pub(super) struct Alphabet {
    max_accuracy_log: u32,
    /// The value of its first code. Each later code's values follow those of the one before.
    first_value: u32,
    extra_bits: &'static [u8],
    predefined: (u32, &'static [i16]),
}

/// Literal lengths, offsets and match lengths, from section 3.1.1.3.2 of RFC 8878.
#[rustfmt::skip]
pub(super) const ALPHABETS: [Alphabet; 3] = [
    Alphabet {
        max_accuracy_log: 9,
        first_value: 0,
        extra_bits: &[
            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 6, 7, 8, 9, 10,
            11, 12, 13, 14, 15, 16,
        ],
        predefined: (6, &[
            4, 3, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 2, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2, 3, 2, 1, 1, 1,
            1, 1, -1, -1, -1, -1,
        ]),
    },
    Alphabet {
        max_accuracy_log: 8,
        first_value: 1,
        extra_bits: &[
            0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24,
            25, 26, 27, 28, 29, 30, 31,
        ],
        predefined: (5, &[
            1, 1, 1, 1, 1, 1, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1,
        ]),
    },
    Alphabet {
        max_accuracy_log: 9,
        first_value: 3,
        extra_bits: &[
            0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0,
            0, 0, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 5, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16,
        ],
        predefined: (6, &[
            1, 4, 3, 2, 2, 2, 2, 2, 2, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1,
            1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, 1, -1, -1, -1, -1, -1, -1, -1,
        ]),
    },
];

/// How many of an FSE table's states each symbol has.
pub(super) struct Distribution {
    pub accuracy_log: u32,
    counts: Vec<i16>,
}

impl Alphabet {
    pub fn predefined(&self) -> Distribution {
        Distribution { accuracy_log: self.predefined.0, counts: self.predefined.1.to_vec() }
    }

    /// The distribution of a block that repeats one code.
    pub fn single(&self, code: u8) -> Option<Distribution> {
        self.extra_bits.get(usize::from(code))?;
        let counts = repeat_n(0, code.into()).chain([1]).collect();
        Some(Distribution { accuracy_log: 0, counts })
    }

    pub fn read(&self, input: &mut &[u8]) -> Option<Distribution> {
        Distribution::read(input, self.max_accuracy_log, self.extra_bits.len())
    }

    /// Appends a word with the accuracy log and the number of codes that occur. Each of those then
    /// has a word: 10 bits for its count, or zero if it is rare; 5 for its number of extra bits; and
    /// the low 17 bits of its first value, which are all that a length has.
    pub fn describe(&self, distribution: &Distribution, words: &mut Vec<u32>) {
        let (header, mut value) = (words.len(), self.first_value);
        words.push(distribution.accuracy_log);
        for (&count, &extra_bits) in distribution.counts.iter().zip(self.extra_bits) {
            if count != 0 {
                words.push(count.max(0) as u32 | u32::from(extra_bits) << 10 | value << 15);
                words[header] += 1 << 8;
            }
            value = value.wrapping_add(1 << extra_bits);
        }
    }
}

/// Up to 16 bits from bit `first` on, with zeros past the end.
fn bits_at(bytes: &[u8], first: usize, count: u32) -> u32 {
    let byte = |at: usize| bytes.get(first / 8 + at).map_or(0, |&byte| u32::from(byte) << (8 * at));
    (byte(0) | byte(1) | byte(2)) >> (first % 8) & ((1 << count) - 1)
}

/// The bits of a stream that is read backwards, which are those below its highest set bit.
pub(super) fn stream_bits(stream: &[u8]) -> Option<usize> {
    Some(stream.last()?.checked_ilog2()? as usize + 8 * (stream.len() - 1))
}

impl Distribution {
    /// Section 4.1.1.
    fn read(input: &mut &[u8], max_accuracy_log: u32, max_symbols: usize) -> Option<Self> {
        let accuracy_log = Some(5 + bits_at(input, 0, 4)).filter(|&log| log <= max_accuracy_log)?;
        let (mut position, mut remaining) = (4, 1_u32 << accuracy_log);
        let mut counts = Vec::with_capacity(max_symbols);
        while remaining > 0 && counts.len() < max_symbols {
            // The values are 0 to `remaining + 1`, and the smallest of them take one bit less.
            let width = (remaining + 1).ilog2();
            let short_values = (2 << width) - (remaining + 2);
            let mut value = bits_at(input, position, width);
            position += width as usize;
            if value >= short_values {
                value += bits_at(input, position, 1) * ((1 << width) - short_values);
                position += 1;
            }
            let count = value as i16 - 1;
            remaining -= u32::from(count.unsigned_abs());
            counts.push(count);
            let mut has_more_zeros = count == 0;
            while has_more_zeros && counts.len() < max_symbols {
                let zeros = bits_at(input, position, 2);
                counts.extend(repeat_n(0, zeros as usize));
                (position, has_more_zeros) = (position + 2, zeros == 3);
            }
        }
        input.split_off(..position.div_ceil(8))?;
        (remaining == 0).then_some(Self { accuracy_log, counts })
    }

    /// For each state: its symbol, the number of bits that it reads, and what it adds to them.
    fn states(&self) -> Vec<(u8, u32, u32)> {
        let size = 1_usize << self.accuracy_log;
        let (mut symbols, mut spread_cells) = (vec![0; size], size);
        for (_, symbol) in self.counts.iter().zip(0..).filter(|(count, _)| **count == RARE) {
            spread_cells -= 1;
            symbols[spread_cells] = symbol;
        }
        let cells = (0..size).map(|turn| turn * (size / 2 + size / 8 + 3) % size);
        let spread = self.counts.iter().zip(0..);
        let spread = spread.flat_map(|(&count, symbol)| repeat_n(symbol, count.max(0) as usize));
        for (cell, symbol) in cells.filter(|&cell| cell < spread_cells).zip(spread) {
            symbols[cell] = symbol;
        }
        let mut ranks: Vec<_> = self.counts.iter().map(|count| count.unsigned_abs()).collect();
        let state = |symbol: u8| {
            let rank = u32::from(ranks[usize::from(symbol)]);
            ranks[usize::from(symbol)] += 1;
            let bits = self.accuracy_log - rank.ilog2();
            (symbol, bits, (rank << bits) - size as u32)
        };
        symbols.into_iter().map(state).collect()
    }
}

/// Section 4.2.1.2. Two states take turns until one of them reads past the start of the stream.
fn compressed_weights(mut stream: &[u8]) -> Option<Vec<u8>> {
    let distribution = Distribution::read(&mut stream, MAX_WEIGHT_ACCURACY_LOG, MAX_CODE_BITS + 1)?;
    let (table, mut position) = (distribution.states(), stream_bits(stream)?);
    let mut read = |count: u32| {
        position = position.checked_sub(count as usize)?;
        Some(bits_at(stream, position, count))
    };
    let (mut state, mut other) =
        (read(distribution.accuracy_log)?, read(distribution.accuracy_log)?);
    let mut weights = Vec::with_capacity(256);
    while weights.len() < 254 {
        let (weight, bits, base) = table[state as usize];
        weights.push(weight);
        let Some(low) = read(bits) else {
            weights.push(table[other as usize].0);
            return Some(weights);
        };
        (state, other) = (other, base + low);
    }
    None
}

/// Reads the description of a Huffman tree (section 4.2.1). Appends the number of codes of each
/// length from 11 bits down to none, and then their symbols in that order, as bytes.
pub(super) fn describe_huffman(input: &mut &[u8], words: &mut Vec<u32>) -> Option<()> {
    let mut weights = match usize::from(*input.split_off_first()?) {
        bytes @ ..128 => compressed_weights(input.split_off(..bytes)?)?,
        header => {
            let pairs = input.split_off(..(header - 127).div_ceil(2))?;
            pairs.iter().flat_map(|pair| [pair >> 4, pair & 15]).take(header - 127).collect()
        }
    };
    // The last weight is the one that makes the total a power of two.
    let total: u32 = weights.iter().map(|weight| 1 << weight >> 1).sum();
    let longest = total.checked_ilog2()? + 1;
    let rest = Some((1_u32 << longest) - total).filter(|rest| rest.is_power_of_two())?;
    weights.push(rest.ilog2() as u8 + 1);
    let unused_bits = MAX_CODE_BITS.checked_sub(longest as usize)?;
    weights.contains(&1).then_some(())?;
    let codes = weights.iter().zip(0..=u8::MAX).filter(|(weight, _)| **weight > 0);
    describe_codes(codes.map(|(&weight, at)| (usize::from(weight) - 1 + unused_bits, at)), words);
    Some(())
}

/// As [`describe_huffman`], for a tree whose only symbol takes no bits.
pub(super) fn describe_run(symbol: u8, words: &mut Vec<u32>) {
    describe_codes([(MAX_CODE_BITS, symbol)].into_iter(), words);
}

/// Each code is the number of bits by which it is shorter than the longest allowed, and its symbol.
fn describe_codes(codes: impl Iterator<Item = (usize, u8)> + Clone, words: &mut Vec<u32>) {
    let mut counts = [0_u32; MAX_CODE_BITS + 1];
    codes.clone().for_each(|(spare_bits, _)| counts[spare_bits] += 1);
    let mut total = 0;
    let mut places = counts.map(|count| {
        total += count as usize;
        total - count as usize
    });
    words.extend(counts);
    let first = words.len();
    words.resize(first + total.div_ceil(4), 0);
    let symbols: &mut [u8] = bytemuck::cast_slice_mut(&mut words[first..]);
    for (spare_bits, symbol) in codes {
        symbols[places[spare_bits]] = symbol;
        places[spare_bits] += 1;
    }
}
