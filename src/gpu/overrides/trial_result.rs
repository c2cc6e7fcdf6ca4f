//! What a trial found, and the file that keeps it between runs.

use std::path::Path;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::gate::Mode;
use crate::gpu::replace_durably;

/// When a result expires if a busy GPU or an interrupted process may have caused it.
pub(super) const LAPSE: Duration = Duration::from_secs(24 * 60 * 60);

/// Whether a hand-written MSL kernel stands in for its WGSL twin.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct OverrideStatus {
    /// `"radix_sort"`, `"group_hash"`, `"group_aggregate"` or `"snappy"`.
    pub name: &'static str,
    /// It passed its trial on this machine, and `ARROWMETAL_OVERRIDES` allows it.
    pub in_use: bool,
    /// Why it is in use or not, as a phrase.
    pub reason: String,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum TrialResult {
    /// Recorded while a trial runs, so that an override which crashes the process does so only once
    /// a day.
    Unfinished,
    /// It did not compile or run, for this reason.
    Failed(String),
    /// Its answer differs from WGSL's on this case.
    Differs(String),
    Matches {
        wgsl_seconds: f64,
        seconds: f64,
    },
}

impl TrialResult {
    pub fn admits(&self, mode: Mode) -> bool {
        matches!(self, TrialResult::Matches { wgsl_seconds, seconds }
            if mode == Mode::Force || seconds < wgsl_seconds)
    }

    pub fn reason(&self) -> String {
        match self {
            TrialResult::Unfinished => "its trial began and has not ended".into(),
            TrialResult::Failed(reason) => reason.clone(),
            TrialResult::Differs(case) => format!("it differs from WGSL on {case}"),
            TrialResult::Matches { wgsl_seconds, seconds } => format!(
                "it matches WGSL, and takes {:.2} ms against {:.2} ms",
                1e3 * seconds,
                1e3 * wgsl_seconds
            ),
        }
    }

    /// `None` if the file cannot be read, or its result has expired.
    pub fn load(file: &Path) -> Option<Self> {
        let result: Self = serde_json::from_slice(&std::fs::read(file).ok()?).ok()?;
        let age = file
            .metadata()
            .and_then(|metadata| metadata.modified())
            .ok()?
            .elapsed()
            .unwrap_or_default();
        let is_final = matches!(result, TrialResult::Differs(_)) || result.admits(Mode::Auto);
        (is_final || age < LAPSE).then_some(result)
    }

    /// If the result cannot be saved, the next process runs the trial again.
    pub fn save(&self, file: &Path) {
        let write = || replace_durably(file, &serde_json::to_vec(self)?);
        if let Err(error) = write() {
            tracing::warn!(%error, file = %file.display(), "an override's verdict was not saved");
        }
    }
}
