//! The core crate's types and functions for R, one for one.
//!
//! The R code checks arguments and supplies defaults. This library crosses the Arrow C Data
//! Interface, and returns each failure as a value, which `native()` raises as a condition.

#![expect(missing_docs, reason = "all that is public is written by `extendr_module!`")]

mod boundary;
mod column;
mod device;
mod exchange;
mod expr;
mod group;
mod plan;
mod step;

use extendr_api::extendr_module;

extendr_module! {
    mod arrowmetal;
    use column;
    use device;
    use exchange;
    use expr;
    use group;
    use plan;
    use step;
}
