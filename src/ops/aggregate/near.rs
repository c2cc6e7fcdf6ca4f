//! Sizes the table in workgroup memory, to which an aggregation pass sends its rows first.

use crate::gpu::Dispatch;

/// The sizes, in words, of the table in workgroup memory, up to Metal's limit. An NVIDIA core has
/// 48 KiB for its workgroups, so it runs four, three, two or one workgroup of these sizes.
const NEAR_WORDS: [usize; 4] = [2816, 3840, 5888, 8192];
/// With fewer records than this, lanes contend for them, so each group gets copies.
const MIN_SLOTS: usize = 256;
const MAX_COPIES: usize = 32;
/// The size of a table that only caches some groups.
const CACHE_WORDS: usize = NEAR_WORDS[2];
/// With more groups than this, records that hold a sum do not fit in workgroup memory.
pub(super) const FAR_GROUPS: usize = NEAR_WORDS[3] / 2;

pub(super) struct NearTable {
    pub variant: NearVariant,
    pub slots: usize,
    pub copies: usize,
}

/// The template values of wgsl/lib/aggregate_pass.wgsl.
#[derive(Clone, Copy)]
pub(super) enum NearVariant {
    /// Every group has its records, in this many words.
    Whole(usize),
    Cached {
        is_paired: bool,
    },
}

impl NearTable {
    /// For records of `stride` words.
    pub fn new(groups: usize, stride: usize, is_paired: bool) -> Self {
        let wanted = (MIN_SLOTS / groups).clamp(1, MAX_COPIES) * groups * stride;
        let wanted = wanted.min(CACHE_WORDS).max(groups * stride);
        match NEAR_WORDS.into_iter().find(|&words| wanted <= words) {
            Some(words) => {
                let copies = (1 << (words / (stride * groups)).ilog2()).min(MAX_COPIES);
                Self { variant: NearVariant::Whole(words), slots: groups * copies, copies }
            }
            None => {
                let slots = 1 << (CACHE_WORDS / (stride + 1)).ilog2();
                Self { variant: NearVariant::Cached { is_paired }, slots, copies: 1 }
            }
        }
    }
}

impl NearVariant {
    /// Those that a device uses, given whether it can add 64 bits at once.
    pub fn all(wide_atomics: bool) -> impl Iterator<Item = Self> {
        let cached = [false, wide_atomics].map(|is_paired| Self::Cached { is_paired });
        NEAR_WORDS.map(Self::Whole).into_iter().chain(cached)
    }

    pub fn define(self, kernel: Dispatch) -> Dispatch {
        let (words, is_cached, is_paired) = match self {
            Self::Whole(words) => (words, false, false),
            Self::Cached { is_paired } => (CACHE_WORDS, true, is_paired),
        };
        kernel.define("near_words", words).define("cached", is_cached).define("paired", is_paired)
    }
}
