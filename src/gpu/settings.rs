//! The environment variables, read once when the device opens.

use std::path::PathBuf;

use super::overrides::Mode;
use crate::error::{Error, Result, choose};

/// A segment of 16-byte values must fill at least one 32-row word of its validity bitmap.
const SMALLEST_BINDING: u64 = 512;

pub(super) struct Settings {
    pub apple_profile: bool,
    pub max_binding: u64,
    pub memory_limit: u64,
    pub zero_copy: bool,
    pub overrides: Mode,
    pub cache_dir: Option<PathBuf>,
    /// Where the apple profile keeps the MSL of each kernel.
    pub msl_dir: Option<PathBuf>,
}

impl Settings {
    pub fn from_env() -> Result<Self> {
        let on_off = [("on", true), ("off", false)];
        let profiles = [("native", false), ("apple", true)];
        let modes = [("auto", Mode::Auto), ("off", Mode::Off), ("force", Mode::Force)];
        Ok(Self {
            apple_profile: switch("ARROWMETAL_PROFILE", &profiles, false)?,
            max_binding: bytes("ARROWMETAL_MAX_BINDING", SMALLEST_BINDING)?,
            memory_limit: bytes("ARROWMETAL_MEMORY_LIMIT", 1)?,
            zero_copy: switch("ARROWMETAL_ZERO_COPY", &on_off, true)?,
            overrides: switch("ARROWMETAL_OVERRIDES", &modes, Mode::Auto)?,
            cache_dir: cache_dir(),
            msl_dir: folder("ARROWMETAL_MSL_DIR"),
        })
    }
}

/// The folder for compiled pipelines and calibrations, which may not exist yet. Opens no device.
pub fn cache_dir() -> Option<PathBuf> {
    folder("ARROWMETAL_CACHE_DIR").or_else(|| Some(dirs::cache_dir()?.join("arrowmetal")))
}

/// No shell has expanded the `~` of a value from a service's settings.
fn folder(name: &str) -> Option<PathBuf> {
    let path = PathBuf::from(variable(name)?);
    path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))).or(Some(path))
}

/// An empty variable counts as unset.
pub(super) fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn switch<T: Copy>(name: &str, choices: &[(&str, T)], default: T) -> Result<T> {
    variable(name).map_or(Ok(default), |value| choose(name, &value, choices))
}

fn bytes(name: &str, least: u64) -> Result<u64> {
    let Some(text) = variable(name) else {
        return Ok(u64::MAX);
    };
    text.parse().ok().filter(|&bytes| bytes >= least).ok_or_else(|| {
        Error::InvalidInput(format!(
            "{name} must be a whole number of bytes, at least {least}; it is {text:?}"
        ))
    })
}
