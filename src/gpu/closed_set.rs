//! The kernel variants that are known before any query, and so are compiled once for a machine.

use super::adapter::{DeviceInfo, Limits};
use super::dispatch::Dispatch;
use super::variants::Variant;

/// How often queries launch a variant. The set is compiled in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Frequency {
    /// Most queries do. Every process loads it as the device opens, so keep these few.
    Always,
    Common,
    Rare,
}

impl Frequency {
    /// `self` for the usual variants of a kernel, and `Rare` for the others.
    pub fn only_if(self, is_usual: bool) -> Self {
        if is_usual { self } else { Self::Rare }
    }
}

/// The declarations for one adapter.
pub(crate) struct ClosedSet {
    pub info: DeviceInfo,
    pub limits: Limits,
    variants: Vec<(Frequency, Variant)>,
}

impl ClosedSet {
    /// Declares the variant that `kernel` would launch. Only its name and template values count.
    pub fn add(&mut self, frequency: Frequency, kernel: Dispatch) {
        self.variants.push((frequency, kernel.into_variant()));
    }

    /// Every variant once, the commonest first.
    pub(super) fn list(info: &DeviceInfo, limits: Limits) -> Vec<(Frequency, Variant)> {
        let mut set = Self { info: info.clone(), limits, variants: Vec::new() };
        // The one call upwards: the layers above know their kernels, and any of them may be the
        // first to open the device.
        crate::closed_set::declare_kernels(&mut set);
        set.variants.sort_by_key(|&(frequency, _)| frequency);
        let mut seen = rustc_hash::FxHashSet::default();
        let is_first: Vec<_> =
            set.variants.iter().map(|(_, variant)| seen.insert(variant)).collect();
        set.variants
            .into_iter()
            .zip(is_first)
            .filter_map(|(pair, first)| first.then_some(pair))
            .collect()
    }
}

/// The kernels of wgsl/gpu/.
pub(crate) fn declare_kernels(set: &mut ClosedSet) {
    for kernel in
        ["gpu/marker", "gpu/clear"].map(Dispatch::new).into_iter().chain(super::upload::kernels())
    {
        set.add(Frequency::Always, kernel);
    }
}
