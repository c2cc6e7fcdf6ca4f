//! Column lineage: the stored columns from which a step's column is made, whose distributions are known.

use std::rc::Rc;

use crate::expr::{Expr, Form};
use crate::function::FunctionCost;

/// A column that is made from more than this is treated as unknown.
const MAX_STORED: usize = 4;

/// A source's position among the plan's, and a column's among the source's.
pub(super) type StoredColumn = (usize, usize);

#[derive(Clone)]
pub(super) struct Lineage {
    pub stored: Rc<[StoredColumn]>,
    pub mapping: Mapping,
    pub order: Order,
    /// The rows that filters had left of its table before joins repeated them.
    pub max_distinct: f64,
}

/// How a column's values follow from the stored ones, from the most known to the least.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(super) enum Mapping {
    Same,
    /// As by a sum, which keeps different values apart.
    OneToOne,
    /// As by a division or a substring, which merge them.
    ManyToOne,
    Unknown,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Order {
    Stored,
    Sorted,
    Shuffled,
}

impl Lineage {
    pub fn of_stored(column: StoredColumn) -> Self {
        Self {
            stored: [column].into(),
            mapping: Mapping::Same,
            order: Order::Stored,
            ..Self::unknown()
        }
    }

    pub fn unknown() -> Self {
        Self {
            stored: [].into(),
            mapping: Mapping::Unknown,
            order: Order::Shuffled,
            max_distinct: f64::INFINITY,
        }
    }

    pub fn shuffled(&self) -> Self {
        Self { order: Order::Shuffled, ..self.clone() }
    }

    /// The stored column whose values it has.
    pub fn as_stored(&self) -> Option<StoredColumn> {
        self.stored.first().copied().filter(|_| self.mapping == Mapping::Same)
    }

    pub fn of_expr<'a>(expr: &Expr, column: &impl Fn(&str) -> Option<&'a Lineage>) -> Self {
        let (function, operands) = match expr.form() {
            Form::Column(name) => return column(name).cloned().unwrap_or_else(Self::unknown),
            Form::Literal(_) => return Self { mapping: Mapping::Same, ..Self::unknown() },
            Form::Analytic(_) | Form::Invalid(_) => return Self::unknown(),
            Form::Call(function, operands) => (function, operands),
        };
        let mut mapping = match function.cost() {
            _ if function.keeps_values() => Mapping::Same,
            FunctionCost::Light | FunctionCost::Rewrite => Mapping::OneToOne,
            FunctionCost::Moderate | FunctionCost::Heavy | FunctionCost::Scan => Mapping::ManyToOne,
        };
        let (mut stored, mut order, mut max_distinct) = (Vec::new(), Order::Shuffled, 1.0);
        for operand in operands.iter().map(|operand| Self::of_expr(operand, column)) {
            mapping = if operand.mapping > mapping { operand.mapping } else { mapping };
            order = if operand.stored.is_empty() { order } else { operand.order };
            max_distinct *= if operand.stored.is_empty() { 1.0 } else { operand.max_distinct };
            stored.extend_from_slice(&operand.stored);
        }
        stored.sort_unstable();
        stored.dedup();
        match stored.len() {
            // A function of one ordered column, such as its day, usually keeps that order.
            0 | 1 => Self { stored: stored.into(), mapping, order, max_distinct },
            2..=MAX_STORED => {
                Self { stored: stored.into(), mapping, order: Order::Shuffled, max_distinct }
            }
            _ => Self::unknown(),
        }
    }
}
