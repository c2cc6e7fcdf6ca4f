//! The settings of the process. Each comes from code or else from its environment variable, as text
//! that one parser checks, and is fixed when the device opens.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use parking_lot::Mutex;

use super::overrides::Mode;
use crate::error::{Error, Result, choose};

/// A segment of 16-byte values must fill at least one 32-row word of its validity bitmap.
const MIN_BINDING: u64 = 512;

/// The name of each setting in code, and in the environment.
const VARIABLES: [(&str, &str); 9] = [
    ("backend", "WGPU_BACKEND"),
    ("adapter_name", "WGPU_ADAPTER_NAME"),
    ("memory_limit", "ARROWMETAL_MEMORY_LIMIT"),
    ("max_binding", "ARROWMETAL_MAX_BINDING"),
    ("profile", "ARROWMETAL_PROFILE"),
    ("zero_copy", "ARROWMETAL_ZERO_COPY"),
    ("overrides", "ARROWMETAL_OVERRIDES"),
    ("jit", "ARROWMETAL_JIT"),
    ("cache_dir", "ARROWMETAL_CACHE_DIR"),
];

/// What all calls of `configure` have given.
static CONFIGURED: Mutex<Config> = Mutex::new(Config::new());

/// Settings to give to [`configure`](crate::configure). Those that it does not name stay as they are.
///
/// ```
/// use arrowmetal::{Config, configure, settings};
///
/// configure(Config::new().profile("apple").set("memory_limit", "1000000000"))?;
/// assert_eq!(settings()?.memory_limit, Some(1_000_000_000));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Config(BTreeMap<String, OsString>);

impl Config {
    /// No settings.
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Any setting, by the name of its method and with the text that its environment variable
    /// would have. Empty text means the default, whatever the environment says.
    pub fn set(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.0.insert(name.into(), value.as_ref().into());
        self
    }

    /// `"metal"` or `"vulkan"`.
    pub fn backend(self, backend: &str) -> Self {
        self.set("backend", backend)
    }

    /// Chooses the adapter by part of its name.
    pub fn adapter_name(self, part: &str) -> Self {
        self.set("adapter_name", part)
    }

    /// The most device memory to hold, pools included.
    pub fn memory_limit(self, bytes: u64) -> Self {
        self.set("memory_limit", bytes.to_string())
    }

    /// The most bytes in one segment of a column, at least 512.
    pub fn max_binding(self, bytes: u64) -> Self {
        self.set("max_binding", bytes.to_string())
    }

    /// `"native"`, or `"apple"` to use only what an M-series GPU has.
    pub fn profile(self, profile: &str) -> Self {
        self.set("profile", profile)
    }

    /// Whether imports and exports share the host's memory where the device can.
    pub fn zero_copy(self, is_on: bool) -> Self {
        self.set("zero_copy", if is_on { "on" } else { "off" })
    }

    /// `"auto"`, `"off"` or `"force"`: when the hand-written MSL kernels run.
    pub fn overrides(self, mode: &str) -> Self {
        self.set("overrides", mode)
    }

    /// `"auto"`, `"off"` or `"always"`: when an expression is compiled into a kernel of its own,
    /// rather than interpreted.
    pub fn jit(self, mode: &str) -> Self {
        self.set("jit", mode)
    }

    /// The folder for compiled pipelines and calibrations.
    pub fn cache_dir(self, folder: impl AsRef<Path>) -> Self {
        self.set("cache_dir", folder.as_ref())
    }

    /// Checks these settings, and adds them to those of the process. `fixed` has those of the
    /// device, if it is open.
    pub(super) fn apply(self, fixed: Option<&Settings>) -> Result<()> {
        let mut settings = fixed.cloned().unwrap_or_default();
        for (name, value) in &self.0 {
            choose("setting", name, &VARIABLES)?;
            settings.parse(name, name, value)?;
            if fixed.is_some_and(|fixed| *fixed != settings) {
                return Err(Error::InvalidInput(format!(
                    "{name} cannot change once the device is open; configure it before the first \
                     call that uses the GPU"
                )));
            }
        }
        CONFIGURED.lock().0.extend(self.0);
        Ok(())
    }
}

/// The settings in force, as [`settings`](crate::settings()) gives them. [`Config`] describes each.
///
/// ```
/// let settings = arrowmetal::settings()?;
/// assert!(["native", "apple"].contains(&settings.profile));
/// # Ok::<(), arrowmetal::Error>(())
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// `None` allows any.
    pub backend: Option<String>,
    /// `None` takes the best adapter.
    pub adapter_name: Option<String>,
    /// `None` leaves only the adapter's limit.
    pub memory_limit: Option<u64>,
    /// `None` leaves only the adapter's limit.
    pub max_binding: Option<u64>,
    /// `"native"` or `"apple"`.
    pub profile: &'static str,
    /// Whether imports and exports may share the host's memory.
    pub zero_copy: bool,
    /// `"auto"`, `"off"` or `"force"`.
    pub overrides: &'static str,
    /// `"auto"`, `"off"` or `"always"`.
    pub jit: &'static str,
    /// `None` if none is given and the user has no cache folder.
    pub cache_dir: Option<PathBuf>,
    /// Where the apple profile keeps the MSL of each kernel.
    pub(super) msl_dir: Option<PathBuf>,
}

impl Settings {
    /// From code and the environment, as they are now.
    pub(super) fn current() -> Result<Self> {
        let msl_dir = folder(&std::env::var_os("ARROWMETAL_MSL_DIR").unwrap_or_default());
        let mut settings = Self { msl_dir, ..Self::default() };
        for (name, _) in VARIABLES {
            let (label, value) = lookup(name);
            settings.parse(name, label, &value)?;
        }
        Ok(settings)
    }

    /// Sets `name`, which errors call `label`. An empty value gives the default.
    fn parse(&mut self, name: &str, label: &str, value: &OsStr) -> Result<()> {
        let text = Some(value.to_string_lossy().into_owned()).filter(|text| !text.is_empty());
        // The first choice is the default.
        let choice = |names: &[&'static str]| {
            let choices: Vec<_> = names.iter().map(|&name| (name, name)).collect();
            choose(label, text.as_deref().unwrap_or(names[0]), &choices)
        };
        let bytes = |min: u64| {
            let parsed = |text: &String| {
                text.parse().ok().filter(|&bytes| bytes >= min).ok_or_else(|| {
                    Error::InvalidInput(format!(
                        "{label} must be a whole number of bytes, at least {min}; it is {text:?}"
                    ))
                })
            };
            text.as_ref().map(parsed).transpose()
        };
        match name {
            "backend" => self.backend = text,
            "adapter_name" => self.adapter_name = text,
            "memory_limit" => self.memory_limit = bytes(1)?,
            "max_binding" => self.max_binding = bytes(MIN_BINDING)?,
            "profile" => self.profile = choice(&["native", "apple"])?,
            "zero_copy" => self.zero_copy = choice(&["on", "off"])? == "on",
            "overrides" => self.overrides = choice(&["auto", "off", "force"])?,
            "jit" => self.jit = choice(&["auto", "off", "always"])?,
            "cache_dir" => self.cache_dir = cache_folder(value),
            _ => unreachable!("{name} is not among the variables"),
        }
        Ok(())
    }

    pub(super) fn is_apple_profile(&self) -> bool {
        self.profile == "apple"
    }

    pub(super) fn jit_mode(&self) -> Jit {
        match self.jit {
            "off" => Jit::Off,
            "always" => Jit::Always,
            _ => Jit::Auto,
        }
    }

    pub(super) fn override_mode(&self) -> Mode {
        match self.overrides {
            "off" => Mode::Off,
            "force" => Mode::Force,
            _ => Mode::Auto,
        }
    }
}

/// The values of [`Config::jit`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Jit {
    Auto,
    Off,
    Always,
}

/// The name under which a setting was given, in code or else in the environment, and its value.
fn lookup(name: &'static str) -> (&'static str, OsString) {
    if let Some(value) = CONFIGURED.lock().0.get(name) {
        return (name, value.clone());
    }
    let variable = choose("setting", name, &VARIABLES).unwrap_or(name);
    (variable, std::env::var_os(variable).unwrap_or_default())
}

/// What an error calls a setting.
pub(super) fn label(name: &'static str) -> &'static str {
    lookup(name).0
}

/// The folder for compiled pipelines and calibrations, which may not exist yet. Opens no device.
pub fn cache_dir() -> Option<PathBuf> {
    cache_folder(&lookup("cache_dir").1)
}

fn cache_folder(value: &OsStr) -> Option<PathBuf> {
    folder(value).or_else(|| Some(dirs::cache_dir()?.join("arrowmetal")))
}

/// No shell has expanded the `~` of a value from code or from a service's settings.
fn folder(value: &OsStr) -> Option<PathBuf> {
    let path = Some(PathBuf::from(value)).filter(|_| !value.is_empty())?;
    path.strip_prefix("~").ok().and_then(|rest| Some(dirs::home_dir()?.join(rest))).or(Some(path))
}
