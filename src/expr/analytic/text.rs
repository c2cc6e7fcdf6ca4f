//! Reads and prints the forms `agg`, `window` and `over`.

use std::fmt::{self, Display, Formatter, Write};

use super::{Analytic, WindowSpec};
use crate::error::{Result, choose};
use crate::expr::tokens::{Token, Tokens};
use crate::expr::{Agg, Expr, SortKey, WindowFrame, WindowFunction};
use crate::ops::{FloatOrder, SortOptions};

impl Display for Analytic {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self {
            Analytic::Call(function, operand) => {
                let is_aggregate = matches!(function, WindowFunction::Whole(_));
                write!(f, "({} {}", if is_aggregate { "agg" } else { "window" }, function.name())?;
                operand.iter().try_for_each(|operand| write!(f, " {operand}"))?;
                match function {
                    WindowFunction::Whole(Agg::Variance { ddof } | Agg::Stddev { ddof }) => {
                        write!(f, " {ddof}")
                    }
                    WindowFunction::Whole(Agg::Quantile(position) | Agg::TDigest(position)) => {
                        write!(f, " {position:?}")
                    }
                    _ => function.n().iter().try_for_each(|n| write!(f, " {n}")),
                }?;
            }
            Analytic::Over(inner, spec) => {
                write!(f, "(over {inner}")?;
                if spec.is_independent {
                    f.write_str(" (independent)")?;
                }
                spec.partition_by.iter().try_for_each(|key| write!(f, " (partition_by {key})"))?;
                for SortKey { column, options } in &spec.order_by {
                    let words = [
                        options.descending.then_some("descending"),
                        options.nulls_first.then_some("nulls_first"),
                        (options.float_order != FloatOrder::default())
                            .then(|| options.float_order.name()),
                    ];
                    write!(f, " (order_by {column}")?;
                    words.iter().flatten().try_for_each(|word| write!(f, " {word}"))?;
                    f.write_char(')')?;
                }
                spec.frame.iter().try_for_each(|frame| write!(f, " ({frame})"))?;
            }
        }
        f.write_char(')')
    }
}

impl Tokens<'_> {
    pub(in crate::expr) fn begins_analytic(&self) -> bool {
        matches!(&self.next, Token::Word(name) if ["agg", "window", "over"].contains(&name.as_str()))
    }

    /// What follows the `(` of such a form, whose operands are at this `depth`.
    pub(in crate::expr) fn analytic(&mut self, depth: usize) -> Result<Analytic> {
        let form = self.word("a form", |word| Some(word.to_owned()))?;
        if form == "over" {
            return Ok(Analytic::Over(self.expr(depth)?, Box::new(self.window_spec(depth)?)));
        }
        let (name, mut function) = self.function_name(form == "agg")?;
        let has_operand = function.takes_column()
            && (function != WindowFunction::Whole(Agg::Count) || self.next == Token::Open);
        let operand = if has_operand { Some(self.expr(depth)?) } else { None };
        if matches!(self.next, Token::Word(_)) {
            function = self.with_parameter(function, &name)?;
        }
        Ok(Analytic::Call(function, operand))
    }

    fn function_name(&mut self, is_aggregate: bool) -> Result<(String, WindowFunction)> {
        let what = if is_aggregate { "an aggregate" } else { "a window function" };
        self.word(what, |word| {
            let function = choose("function", word, &WindowFunction::names(1)).ok()?;
            (matches!(function, WindowFunction::Whole(_)) == is_aggregate)
                .then(|| (word.to_owned(), function))
        })
    }

    fn with_parameter(&mut self, function: WindowFunction, name: &str) -> Result<WindowFunction> {
        use WindowFunction::Whole;
        Ok(match function {
            Whole(Agg::Variance { .. }) => Whole(Agg::Variance { ddof: self.parsed("a ddof")? }),
            Whole(Agg::Stddev { .. }) => Whole(Agg::Stddev { ddof: self.parsed("a ddof")? }),
            Whole(Agg::Quantile(_)) => Whole(Agg::Quantile(self.parsed("a position")?)),
            Whole(Agg::TDigest(_)) => Whole(Agg::TDigest(self.parsed("a position")?)),
            _ if function.n().is_some() => {
                choose("function", name, &WindowFunction::names(self.parsed("a number of rows")?))?
            }
            _ => function,
        })
    }

    fn window_spec(&mut self, depth: usize) -> Result<WindowSpec> {
        let mut spec = WindowSpec::new();
        while self.next == Token::Open && spec.frame.is_none() {
            match self.part(&["partition_by", "order_by", "rows", "independent"])? {
                "independent" => spec.is_independent = true,
                "partition_by" => spec.partition_by.push(self.expr(depth)?),
                "order_by" => {
                    spec.order_by.push(self.expr(depth).and_then(|key| self.sort_key(key))?)
                }
                _ => {
                    spec.frame =
                        Some(WindowFrame { start: self.frame_bound()?, end: self.frame_bound()? })
                }
            }
            self.close()?;
        }
        Ok(spec)
    }

    fn sort_key(&mut self, column: Expr) -> Result<SortKey> {
        let mut options = SortOptions::default();
        while matches!(self.next, Token::Word(_)) {
            options =
                self.word(
                    "`descending`, `nulls_first` or an order of floats",
                    |word| match word {
                        "descending" => Some(SortOptions { descending: true, ..options }),
                        "nulls_first" => Some(SortOptions { nulls_first: true, ..options }),
                        _ => Some(SortOptions { float_order: word.parse().ok()?, ..options }),
                    },
                )?;
        }
        Ok(SortKey { column, options })
    }

    fn frame_bound(&mut self) -> Result<Option<i64>> {
        self.word("an offset in rows, or `unbounded`", |word| match word {
            "unbounded" => Some(None),
            _ => word.parse().ok().map(Some),
        })
    }
}
