//! Builds aggregates and windows in Rust.

use super::{Analytic, WindowSpec};
use crate::error::Error;
use crate::expr::{Agg, Expr, WindowFunction};

macro_rules! aggregates {
    ($($name:ident => $agg:ident;)*) => {$(
        #[doc = concat!("[`aggregate`](Self::aggregate) by [`Agg::", stringify!($agg), "`].")]
        ///
        /// ```
        #[doc = concat!("let units = arrowmetal::col(\"units\").", stringify!($name), "();")]
        #[doc = concat!("assert_eq!(units.to_string(), r#\"(agg ", stringify!($name), " (col \"units\"))\"#);")]
        /// ```
        pub fn $name(self) -> Expr {
            self.aggregate(Agg::$agg)
        }
    )*};
}

impl Expr {
    /// An aggregate of its values, for a step of a [`Plan`](crate::Plan). It is of each group in a
    /// group-by, of each partition beneath [`over`](Self::over), and otherwise of all rows.
    ///
    /// ```
    /// use arrowmetal::{Agg, Plan, Source, arrow::array::record_batch, col};
    ///
    /// let source = Source::from_batches("t", &[record_batch!(("v", Int32, [1, 2, 9, 4]))?])?;
    /// let upper_half = Plan::scan("t").filter(col("v").gt(col("v").aggregate(Agg::Median)));
    /// assert_eq!(upper_half.collect(&[&source], true)?.row_count(), 2);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn aggregate(self, agg: Agg) -> Expr {
        self.window(WindowFunction::Whole(agg))
    }

    aggregates! {
        sum => Sum;
        mean => Mean;
        min => Min;
        max => Max;
        count => Count;
    }

    /// The number of rows, as an [`aggregate`](Self::aggregate).
    ///
    /// ```
    /// assert_eq!(arrowmetal::Expr::count_rows().to_string(), "(agg count)");
    /// ```
    pub fn count_rows() -> Expr {
        Expr::of_analytic(Analytic::Call(WindowFunction::Whole(Agg::Count), None))
    }

    /// A window function of its values. It runs along all rows in their order, unless
    /// [`over`](Self::over) says otherwise.
    ///
    /// ```
    /// use arrowmetal::{WindowFunction, col};
    ///
    /// let before = col("price").window(WindowFunction::Lag(1));
    /// assert_eq!(before.to_string(), r#"(window lag (col "price") 1)"#);
    /// ```
    pub fn window(self, function: WindowFunction) -> Expr {
        Expr::window_call(function, Some(self))
    }

    /// A window function that reads no column: a row number or a rank.
    ///
    /// ```
    /// use arrowmetal::{Expr, WindowFunction, WindowSpec};
    ///
    /// let place = Expr::ranking(WindowFunction::Rank).over(WindowSpec::new().order_by("time"));
    /// assert_eq!(place.to_string(), r#"(over (window rank) (order_by (col "time")))"#);
    /// ```
    pub fn ranking(function: WindowFunction) -> Expr {
        Expr::window_call(function, None)
    }

    /// The same expression, in which each aggregate and window function is computed within the
    /// partitions of `spec`, in its order. Its frame is that of the outermost aggregates.
    ///
    /// ```
    /// use arrowmetal::{Expr, col};
    ///
    /// let centered = (col("v") - col("v").mean()).over("shop");
    /// let text = r#"(over (sub (col "v") (agg mean (col "v"))) (partition_by (col "shop")))"#;
    /// assert_eq!(centered, text.parse::<Expr>()?);
    /// # Ok::<(), arrowmetal::Error>(())
    /// ```
    pub fn over(self, spec: impl Into<WindowSpec>) -> Expr {
        Expr::of_analytic(Analytic::Over(self, Box::new(spec.into())))
    }

    /// [`window`](Self::window) of `operand` or, without one, [`ranking`](Self::ranking). It is for
    /// the bindings, and no part of the stable API.
    #[doc(hidden)]
    pub fn window_call(function: WindowFunction, operand: Option<Expr>) -> Expr {
        match function {
            WindowFunction::Whole(Agg::CountAll) => Expr::count_rows(),
            WindowFunction::Framed(agg, frame) => {
                Expr::window_call(WindowFunction::Whole(agg), operand)
                    .over(WindowSpec::new().frame(frame))
            }
            _ if operand.is_none()
                && function.takes_column()
                && function != WindowFunction::Whole(Agg::Count) =>
            {
                Expr::invalid(
                    Error::InvalidInput(format!("{} needs a column", function.name())),
                    None,
                )
            }
            _ => Expr::of_analytic(Analytic::Call(
                function,
                operand.filter(|_| function.takes_column()),
            )),
        }
    }
}
