//! Sends a launch to an override or to its WGSL twin.

use std::sync::Arc;

use super::registry::Source;
use super::signature::Signature;
use crate::error::Result;
use crate::gpu::Dispatch;
use crate::gpu::device::gpu;
use crate::gpu::kernel::refused;

/// Runs one compiled kernel in the given number of threadgroups. The launch must set everything in
/// the kernel's signature.
pub(super) type Program = Box<dyn Fn(Dispatch, usize) -> Result<()> + Send + Sync>;

pub(super) type Compiler = fn(&Source, &Signature) -> Result<Program>;

struct Compiled {
    name: &'static str,
    twin: &'static str,
    signature: Signature,
    program: Program,
}

/// The kernels that an operation's launches go to.
#[derive(Clone)]
pub(crate) struct Route {
    kernels: Option<Arc<[Compiled]>>,
    /// During a trial, a launch that the override cannot take is an error, so that no override
    /// passes without having run.
    on_trial: bool,
}

impl Route {
    pub const WGSL: Self = Self { kernels: None, on_trial: false };

    /// The route to `sources`, on trial.
    pub(super) fn compile(sources: &[Source], compiler: Compiler) -> Result<Self> {
        let compile = |source: &Source| {
            let Source { name, twin, text } = source;
            let signature = Signature::parse(name, text).map_err(|why| refused(name, &why))?;
            Ok(Compiled { name, twin, program: compiler(source, &signature)?, signature })
        };
        let kernels = sources.iter().map(compile).collect::<Result<_>>()?;
        Ok(Self { kernels: Some(kernels), on_trial: true })
    }

    pub(super) fn admitted(self) -> Self {
        Self { on_trial: false, ..self }
    }

    pub fn is_wgsl(&self) -> bool {
        self.kernels.is_none()
    }

    /// Queues `launch`. An override gets zero, or a spare buffer, for what the launch does not set.
    /// A variant of the twin that takes more than the override does runs as WGSL.
    pub fn run(&self, launch: Dispatch, workgroups: usize) -> Result<()> {
        let Some(kernels) = self.kernels.as_ref().filter(|_| workgroups > 0) else {
            return launch.run(workgroups);
        };
        // Parsed once for each variant. The driver sees it only if it is queued.
        let twin = launch.parsed(gpu()?)?;
        let found = kernels.iter().find(|kernel| kernel.twin == twin.name);
        let kernel = found.ok_or_else(|| refused(twin.name, "it has no override"))?;
        match kernel.signature.covers(&twin.interface) {
            Ok(()) => (kernel.program)(launch.completed(&kernel.signature.interface)?, workgroups),
            Err(why) if self.on_trial => Err(refused(kernel.name, &why)),
            Err(_) => launch.run(workgroups),
        }
    }
}

#[cfg(test)]
pub(super) use imposition::imposed;

#[cfg(test)]
mod imposition {
    use std::cell::RefCell;

    use super::Route;
    use crate::gpu::overrides::Trial;

    thread_local! {
        static IMPOSED: RefCell<Option<(&'static str, Route)>> = const { RefCell::new(None) };
    }

    impl Route {
        /// Runs `work` as if the gate had admitted this route for `trial` at any number of rows.
        pub fn impose<T>(&self, trial: &Trial, work: impl FnOnce() -> T) -> T {
            IMPOSED.set(Some((trial.name, self.clone().admitted())));
            let result = work();
            IMPOSED.set(None);
            result
        }
    }

    pub fn imposed(trial: &Trial) -> Option<Route> {
        let imposed = IMPOSED.with_borrow(Clone::clone);
        imposed.filter(|(name, _)| *name == trial.name).map(|(_, route)| route)
    }
}
