//! Fault injection for the tests. It is available only with the `faults` feature.

/// What goes wrong.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// One request for device memory is refused.
    Allocation,
    /// That request is refused, and all that follow.
    Exhaustion,
    /// One submission runs none of its launches, and so writes no completion marker.
    Submission,
    /// The device is lost as a submission is handed to it.
    DeviceLoss,
    /// The system is found to be out of memory, once.
    SystemPressure,
}

#[cfg(not(feature = "faults"))]
pub(super) fn strikes(_: Fault) -> bool {
    false
}

#[cfg(feature = "faults")]
pub use injection::*;

#[cfg(feature = "faults")]
mod injection {
    use std::str::FromStr;

    use parking_lot::Mutex;

    use super::Fault;
    use crate::error::{Error, Result, choose};

    /// The injected fault, and how many opportunities it has yet to skip. The count is negative
    /// once it has fired.
    static INJECTED: Mutex<Option<(Fault, i64)>> = Mutex::new(None);

    /// Makes `fault` skip `after` opportunities, in any thread, and fire at the next one.
    pub fn inject(fault: Fault, after: u32) {
        *INJECTED.lock() = Some((fault, after.into()));
    }

    /// Ends the injection, and returns whether the fault fired.
    pub fn withdraw() -> bool {
        INJECTED.lock().take().is_some_and(|(_, chances)| chances < 0)
    }

    pub(in crate::gpu) fn strikes(fault: Fault) -> bool {
        let mut injected = INJECTED.lock();
        let Some((_, chances)) = injected.as_mut().filter(|injection| injection.0 == fault) else {
            return false;
        };
        *chances -= 1;
        if fault == Fault::Exhaustion { *chances < 0 } else { *chances == -1 }
    }

    impl FromStr for Fault {
        type Err = Error;

        fn from_str(name: &str) -> Result<Self> {
            let faults = [
                ("allocation", Fault::Allocation),
                ("exhaustion", Fault::Exhaustion),
                ("submission", Fault::Submission),
                ("device loss", Fault::DeviceLoss),
                ("system pressure", Fault::SystemPressure),
            ];
            choose("fault", name, &faults)
        }
    }
}
