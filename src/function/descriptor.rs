//! What the registry knows about a scalar function.

use std::fmt::{self, Debug, Formatter};
use std::hash::{Hash, Hasher};

use arrow::datatypes::DataType;

use super::lower::Call;
use super::signature::{Signature, Typing};
use super::types::Family;
use super::{Argument, Literal, Parameter, Value};
use crate::error::Result;
use crate::formula::CompareOp;

/// A function that gives one value for each row. [`scalar_functions`](crate::scalar_functions) lists
/// them all, and [`call_function`](crate::call_function) and [`Expr::call`](crate::Expr::call) call
/// one by its name.
///
/// ```
/// let substr = arrowmetal::ScalarFunction::named("substr")?;
/// assert_eq!(substr.usage(), "(substr text start [length])");
/// # Ok::<(), arrowmetal::Error>(())
/// ```
pub struct ScalarFunction {
    pub(super) name: &'static str,
    /// Its row of docs/functions.md.
    pub(super) doc: &'static str,
    /// The constant ones come last.
    pub(super) parameters: &'static [Parameter],
    pub(super) signature: fn(&Typing) -> Result<Signature>,
    /// Whether some row's values could be an error, given the arguments and the result's type.
    /// The optimizer never lets such a call see rows that it did not see before.
    pub(super) can_fail: fn(&[Argument], &DataType) -> bool,
    pub(super) cost: FunctionCost,
    pub(super) lower: fn(&Call) -> Result<Value>,
    pub(super) properties: Properties,
}

/// The class of work that a function does for each row, from the least to the most.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum FunctionCost {
    /// About as much as an addition of its type.
    Light,
    /// A division, or a few dozen additions.
    Moderate,
    /// A loop of bounded length, as in a logarithm or a long division.
    Heavy,
    /// A loop over the bytes of a string.
    Scan,
    /// Passes that measure new strings and then write them.
    Rewrite,
}

/// What only some functions have to declare.
pub(super) struct Properties {
    pub nulls: NullRule,
    /// Whether a call on one dictionary of strings, and otherwise literals, is computed for each
    /// entry rather than each row. Such a call must not fail.
    pub per_entry: bool,
    pub predicate: Option<PredicateKind>,
    /// For a condition, the share of rows that the optimizer expects it to keep.
    pub selectivity: f64,
    pub identity: Identity,
    /// Whether it gives its first argument's values in another type, so that what is estimated of
    /// those still holds.
    pub keeps_values: bool,
}

/// Given which arguments are literals, and a way to ask for the result's family, the position of
/// an argument that has the call's value in every row, nulls included.
type Identity = fn(&[Option<&Literal>], &dyn Fn() -> Family) -> Option<usize>;

impl Properties {
    pub const DEFAULT: Self = Self {
        nulls: NullRule::Propagate,
        per_entry: false,
        predicate: None,
        selectivity: 0.5,
        identity: |_, _| None,
        keeps_values: false,
    };

    pub const PER_ENTRY: Self = Self { per_entry: true, ..Self::DEFAULT };
}

/// What a null operand gives.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum NullRule {
    /// Null. The row then cannot fail while its other operands are converted.
    Propagate,
    /// False, in place of the null that the lowering gives.
    False,
    /// Whatever the lowering decides.
    Custom,
}

/// The conditions whose meaning the optimizer and the Parquet reader can use.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PredicateKind {
    /// It is true exactly where all of its arguments are.
    And,
    /// It is true only where some argument is.
    Or,
    Not,
    Compare(CompareOp),
    IsIn,
    IsNull,
}

impl ScalarFunction {
    /// Its name in an expression's text.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// A line of Markdown that says what it gives.
    pub fn documentation(&self) -> &'static str {
        self.doc
    }

    /// How much work a row takes.
    pub fn cost(&self) -> FunctionCost {
        self.cost
    }

    pub(crate) fn can_fail(&self, arguments: &[Argument], result: &DataType) -> bool {
        (self.can_fail)(arguments, result)
    }

    pub(crate) fn predicate(&self) -> Option<PredicateKind> {
        self.properties.predicate
    }

    pub(crate) fn selectivity(&self) -> f64 {
        self.properties.selectivity
    }

    pub(crate) fn keeps_values(&self) -> bool {
        self.properties.keeps_values
    }

    /// See [`Identity`].
    pub(crate) fn identity(
        &self,
        literals: &[Option<&Literal>],
        family: &dyn Fn() -> Family,
    ) -> Option<usize> {
        (self.properties.identity)(literals, family)
    }
}

pub(super) fn never(_: &[Argument], _: &DataType) -> bool {
    false
}

pub(super) fn always(_: &[Argument], _: &DataType) -> bool {
    true
}

/// Integers wrap and floats saturate, but decimals and temporal values are checked for overflow.
pub(super) fn on_checked_types(arguments: &[Argument], result: &DataType) -> bool {
    let mut families = arguments.iter().map(Argument::family).chain([Family::of(result)]);
    families.any(|family| family == Family::Decimal || family.is_temporal())
}

impl PartialEq for ScalarFunction {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl Eq for ScalarFunction {}

impl Hash for ScalarFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.name.hash(state);
    }
}

impl Debug for ScalarFunction {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(self.name)
    }
}
