//! The partitions, order and frame of a window.

use crate::error::Result;
use crate::expr::{Expr, IntoColumn, SortKey, WindowFrame};

/// What SQL writes after `OVER`, for [`Expr::over`]. A column or expression converts to the one that
/// only partitions by it.
///
/// ```
/// use arrowmetal::{WindowFrame, WindowSpec, col};
///
/// let week = WindowSpec::new().partition_by("shop").order_by("day").frame(WindowFrame::rows(-6..=0));
/// let weekly = col("units").sum().over(week);
/// ```
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct WindowSpec {
    pub(crate) partition_by: Vec<Expr>,
    pub(crate) order_by: Vec<SortKey>,
    pub(crate) frame: Option<WindowFrame>,
    pub(crate) is_independent: bool,
}

impl WindowSpec {
    /// All rows, in their order.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds a key of the partitions.
    pub fn partition_by(mut self, key: impl IntoColumn) -> Self {
        self.partition_by.push(key.into_column());
        self
    }

    /// Adds a key of the order within a partition. Rows that tie keep their order.
    pub fn order_by(mut self, key: impl Into<SortKey>) -> Self {
        self.order_by.push(key.into());
        self
    }

    /// The rows that an aggregate takes. Without a frame, it takes the whole partition.
    pub fn frame(self, frame: WindowFrame) -> Self {
        Self { frame: Some(frame), ..self }
    }

    /// The window takes no partitions, order or frame from an `over` or a group-by around it.
    pub fn independent(self) -> Self {
        Self { is_independent: true, ..self }
    }

    pub(crate) fn keys(&self) -> impl Iterator<Item = &Expr> {
        self.partition_by.iter().chain(self.order_by.iter().map(|key| &key.column))
    }

    pub(crate) fn map_keys(&self, mut change: impl FnMut(&Expr) -> Result<Expr>) -> Result<Self> {
        let mut spec = self.clone();
        let order_by = spec.order_by.iter_mut().map(|key| &mut key.column);
        for key in spec.partition_by.iter_mut().chain(order_by) {
            *key = change(key)?;
        }
        Ok(spec)
    }
}

impl<T: IntoColumn> From<T> for WindowSpec {
    fn from(key: T) -> Self {
        Self::new().partition_by(key)
    }
}
