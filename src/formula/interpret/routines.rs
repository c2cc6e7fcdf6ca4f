//! Finds the routines of wgsl/lib/formula/ by their signatures, so that a new one needs no entry here.

use std::sync::LazyLock;

use crate::gpu;

/// How a routine takes an operand, or gives its result.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Passed {
    /// As a value of this many bits.
    Bits(usize),
    Memory,
    /// The heap that it writes to.
    Target,
}

pub(super) struct Signature {
    pub name: &'static str,
    pub parameters: Vec<Passed>,
    pub result: Passed,
}

pub(super) struct Library {
    pub name: &'static str,
    pub routines: Vec<Signature>,
}

pub(super) static LIBRARIES: LazyLock<Vec<Library>> = LazyLock::new(|| {
    let library = |(name, text): (_, &'static str)| Library {
        name,
        routines: text.lines().filter_map(Signature::parse).collect(),
    };
    gpu::templates_in("lib/formula").map(library).collect()
});

impl Passed {
    fn parse(wgsl_type: &str) -> Option<Self> {
        Some(match wgsl_type {
            "u32" => Self::Bits(32),
            "u64" => Self::Bits(64),
            "vec4<u32>" => Self::Bits(128),
            "Memory" => Self::Memory,
            "Target" => Self::Target,
            _ => return None,
        })
    }
}

impl Signature {
    /// `None` unless `line` begins a function that a formula could call.
    fn parse(line: &'static str) -> Option<Self> {
        let (name, rest) = line.strip_prefix("fn ")?.split_once('(')?;
        let (parameters, result) = rest.strip_suffix(" {")?.split_once(") -> ")?;
        let parameters = parameters.split(", ").map(|each| Passed::parse(each.split_once(": ")?.1));
        Some(Self {
            name,
            parameters: parameters.collect::<Option<_>>()?,
            result: Passed::parse(result)?,
        })
    }

    pub fn count(&self, passed: Passed) -> usize {
        self.parameters.iter().filter(|&&parameter| parameter == passed).count()
    }

    /// Whether it needs registers of 128 bits.
    pub fn is_wide(&self) -> bool {
        let mut all = self.parameters.iter().chain([&self.result]);
        all.any(|passed| matches!(passed, Passed::Bits(128) | Passed::Memory))
    }
}
