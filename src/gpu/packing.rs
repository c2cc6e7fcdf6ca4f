//! The form in which bytes cross the bus: blocks with the unused bits of each word left out.
//!
//! The cores read memory more than twice as fast as PCIe carries it, and real columns use few of
//! their bits: keys, dates, money in 128-bit decimals, short strings. wgsl/gpu/unpack.wgsl restores
//! every bit, so nothing above the transfer sees this.
//!
//! An element is 1, 2 or 4 words, its *lanes*. A block's header gives each lane's least value and
//! the width of the rest above it. A lane's values are taken as 32 rows, and each column of them is
//! packed into `width` words, so that packing is whole-row shifts that vectorise.

use multiversion::multiversion;

/// Small enough to stay in the first-level cache between measuring and packing.
pub(super) const BLOCK_WORDS: usize = 8192;
/// One cache line: `[least, width]` for each of four lanes, then whether the block is packed.
pub(super) const HEADER_WORDS: usize = 16;
/// The header of a block that follows as it is.
pub(super) const UNPACKED: [u32; HEADER_WORDS] = [0; HEADER_WORDS];
/// A block whose first words already rule packing out is not measured further.
const SAMPLE_WORDS: usize = 64;

/// Writes the header and packed words of a full `block` to `out`. Returns false, leaving `out`
/// arbitrary, if that would save less than an eighth.
pub(super) fn pack(block: &[u32], lanes: usize, out: &mut Vec<u32>) -> bool {
    match lanes {
        4 => pack_lanes::<4>(block, out),
        2 => pack_lanes::<2>(block, out),
        _ => pack_lanes::<1>(block, out),
    }
}

#[multiversion(targets("x86_64+avx2"))]
fn pack_lanes<const LANES: usize>(block: &[u32], out: &mut Vec<u32>) -> bool {
    let narrow = |words| {
        let ranges = ranges::<LANES>(words);
        (ranges.iter().map(|&(_, width)| width).sum::<usize>() < 28 * LANES).then_some(ranges)
    };
    let Some(ranges) = narrow(&block[..SAMPLE_WORDS]).and_then(|_| narrow(block)) else {
        return false;
    };
    out.clear();
    out.extend(ranges.iter().flat_map(|&(least, width)| [least, width as u32]));
    out.resize(8, 0);
    out.resize(HEADER_WORDS, 1);

    let columns = BLOCK_WORDS / LANES / 32;
    for (lane, (least, width)) in
        ranges.into_iter().enumerate().filter(|&(_, (_, width))| width > 0)
    {
        let start = out.len();
        out.resize(start + width * columns, 0);
        for (row, elements) in block.as_chunks::<LANES>().0.chunks_exact(columns).enumerate() {
            let (first, shift) = (start + row * width / 32 * columns, row * width % 32);
            let (low, high) = out[first..].split_at_mut(columns);
            for (word, element) in low.iter_mut().zip(elements) {
                *word |= element[lane].wrapping_sub(least) << shift;
            }
            if shift + width > 32 {
                for (word, element) in high.iter_mut().zip(elements) {
                    *word = element[lane].wrapping_sub(least) >> (32 - shift);
                }
            }
        }
    }
    true
}

/// Each lane's least value and the bits that its range needs. Words count as signed, so that
/// numbers around zero are narrow in every lane.
#[inline(always)]
fn ranges<const LANES: usize>(words: &[u32]) -> [(u32, usize); LANES] {
    let (mut least, mut most) = ([i32::MAX; 16], [i32::MIN; 16]);
    for line in words.as_chunks::<16>().0 {
        for at in 0..16 {
            least[at] = least[at].min(line[at] as i32);
            most[at] = most[at].max(line[at] as i32);
        }
    }
    std::array::from_fn(|lane| {
        let least = least[lane..].iter().step_by(LANES).fold(i32::MAX, |a, &b| a.min(b));
        let most = most[lane..].iter().step_by(LANES).fold(i32::MIN, |a, &b| a.max(b));
        (least as u32, (u32::BITS - most.abs_diff(least).leading_zeros()) as usize)
    })
}
