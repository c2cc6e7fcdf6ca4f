//! Reads expressions and queries from their text.

use std::str::FromStr;

use arrow::datatypes::DataType;

use super::query::{Aggregate, Group, MAX_KEYS, Output};
use super::tokens::{Token, Tokens};
use super::types::{self, Family};
use super::{Expr, Form, Literal, MAX_DEPTH, Query, Stored, Terminal, at, excerpt, too_deep};
use crate::error::{Error, Result, choose};
use crate::function::{Arity, Parameter, ParameterKind, ScalarFunction};

impl FromStr for Expr {
    type Err = Error;

    fn from_str(text: &str) -> Result<Expr> {
        let mut tokens = Tokens::new(text)?;
        let expr = tokens.expr(1)?;
        tokens.end().map(|()| expr)
    }
}

/// The type that has this name in an expression's text.
///
/// ```
/// use arrowmetal::{arrow::datatypes::DataType, parse_type};
///
/// assert_eq!(parse_type("(decimal 9 2)"), Ok(DataType::Decimal128(9, 2)));
/// ```
pub fn parse_type(text: &str) -> Result<DataType> {
    let mut tokens = Tokens::new(text)?;
    let data_type = tokens.data_type()?;
    tokens.end().map(|()| data_type)
}

impl FromStr for Query {
    type Err = Error;

    fn from_str(text: &str) -> Result<Query> {
        let mut tokens = Tokens::new(text)?;
        let query = tokens.query()?;
        tokens.end()?;
        query.check_form().map(|()| query)
    }
}

impl Tokens<'_> {
    pub(super) fn expr(&mut self, depth: usize) -> Result<Expr> {
        let position = self.position;
        self.take("an expression", |token| (*token == Token::Open).then_some(()))?;
        if depth > MAX_DEPTH {
            return Err(at(position, too_deep()));
        }
        let name = if let Token::Word(name) = &self.next { name.as_str() } else { "" };
        let form = if let Some(function) = ScalarFunction::find(name) {
            self.word("a function", |_| Some(()))?;
            let mut arguments = Vec::new();
            for parameter in function.parameters() {
                if parameter.arity != Arity::Required && !self.has_argument(parameter) {
                    break;
                }
                arguments.push(self.argument(parameter, depth + 1)?);
            }
            Form::Call(function, arguments)
        } else if self.begins_analytic() {
            Form::Analytic(self.analytic(depth + 1)?)
        } else {
            self.leaf()?
        };
        self.close()?;
        let expr = Expr::new(form, Some(position));
        expr.built().map(|()| expr)
    }

    /// Whether the next token is meant for a parameter that can be left out.
    fn has_argument(&self, parameter: &Parameter) -> bool {
        match parameter.kind {
            ParameterKind::Value | ParameterKind::Literal => self.next == Token::Open,
            _ => !matches!(self.next, Token::Close | Token::End),
        }
    }

    fn argument(&mut self, parameter: &Parameter, depth: usize) -> Result<Expr> {
        match parameter.kind {
            ParameterKind::Value | ParameterKind::Literal => self.expr(depth),
            ParameterKind::Integer { is_constant: false, .. } if self.next == Token::Open => {
                self.expr(depth)
            }
            _ => self.bare(&parameter.kind),
        }
    }

    /// A literal that is written without a form around it.
    fn bare(&mut self, kind: &ParameterKind) -> Result<Expr> {
        let position = self.position;
        let literal = match kind {
            ParameterKind::Integer { expected, range, .. } => {
                Literal::Int(self.word(expected, |word| {
                    word.parse().ok().filter(|value| range.contains(value))
                })?)
            }
            ParameterKind::Keyword { expected, accepts } => {
                self.word(expected, |word| accepts(word).then(|| Literal::string(word)))?
            }
            ParameterKind::Type => Literal::Typed(self.data_type()?, None),
            ParameterKind::Text => Literal::string(&self.text()?),
            ParameterKind::Value | ParameterKind::Literal => {
                return Err(self.expected("an expression"));
            }
        };
        Ok(Expr::new(Form::Literal(literal), Some(position)))
    }

    /// What follows the `(` of a column or literal.
    fn leaf(&mut self) -> Result<Form> {
        let (name, position) = self.name("a function, `col` or a type")?;
        Ok(Form::Literal(match name.as_str() {
            "col" => return self.text().map(Form::Column),
            "int" => {
                let within = |value: &i128| (i64::MIN.into()..=u64::MAX.into()).contains(value);
                Literal::Int(
                    self.word("a 64-bit integer", |word| word.parse().ok().filter(within))?,
                )
            }
            "float" => Literal::Float(self.parsed("a number")?),
            "null" => Literal::Typed(self.data_type()?, None),
            _ => {
                let unknown = || Error::InvalidInput(format!("unknown form `{}`", excerpt(&name)));
                let data_type = self.type_named(&name)?.ok_or_else(|| at(position, unknown()))?;
                let value = self.value(&data_type)?;
                Literal::Typed(data_type, Some(value))
            }
        }))
    }

    fn value(&mut self, data_type: &DataType) -> Result<Stored> {
        match Family::of(data_type) {
            Family::Str => Ok(Stored::Bytes(self.text()?.as_bytes().into())),
            Family::Binary => self.take("a string of hexadecimal bytes", |token| match token {
                Token::Text(text) => {
                    hex::decode(text).ok().map(|bytes| Stored::Bytes(bytes.into()))
                }
                _ => None,
            }),
            _ => self.word(&format!("a value of type {data_type}"), |word| {
                Stored::parse(data_type, word)
            }),
        }
    }

    fn data_type(&mut self) -> Result<DataType> {
        if self.next != Token::Open {
            return self.word("a type", plain_type);
        }
        self.open()?;
        let compound = |word: &str| {
            ["decimal", "decimal64", "decimal32", "time", "duration", "timestamp"]
                .into_iter()
                .find(|name| *name == word)
        };
        let name = self.word("`decimal`, `time`, `duration` or `timestamp`", compound)?;
        let data_type = self.type_named(name)?.ok_or_else(|| self.expected("a type"))?;
        self.close().map(|()| data_type)
    }

    /// The type that begins with `name`, which has been read.
    fn type_named(&mut self, name: &str) -> Result<Option<DataType>> {
        let unit = |tokens: &mut Self| {
            tokens.word("`s`, `ms`, `us` or `ns`", |word| choose("unit", word, &types::UNITS).ok())
        };
        Ok(Some(match name {
            "decimal" | "decimal64" | "decimal32" => {
                let of_width = match name {
                    "decimal32" => DataType::Decimal32,
                    "decimal64" => DataType::Decimal64,
                    _ => DataType::Decimal128,
                };
                let valid = |precision, scale| {
                    Some(of_width(precision, scale))
                        .filter(|decimal| types::check_valid(decimal).is_ok())
                };
                let precision = self
                    .word("a precision from 1 to 38 that the type holds", |word| {
                        word.parse().ok().filter(|&p| valid(p, 0).is_some())
                    })?;
                self.word("a scale up to the precision", |word| {
                    valid(precision, word.parse().ok()?)
                })?
            }
            "time" => types::time(unit(self)?),
            "duration" => DataType::Duration(unit(self)?),
            "timestamp" => {
                let unit = unit(self)?;
                let zone = matches!(self.next, Token::Text(_)).then(|| self.text()).transpose()?;
                DataType::Timestamp(unit, zone.filter(|zone| !zone.is_empty()).map(Into::into))
            }
            _ => return Ok(plain_type(name)),
        }))
    }

    fn name(&mut self, what: &str) -> Result<(String, usize)> {
        let position = self.position;
        self.word(what, |word| Some((word.into(), position)))
    }

    /// Reads `(` and one of `names`.
    pub(super) fn part(&mut self, names: &[&'static str]) -> Result<&'static str> {
        let what = format!("`{}`", names.join("` or `"));
        self.take(&format!("a form of {what}"), |token| (*token == Token::Open).then_some(()))?;
        self.word(&what, |word| names.iter().copied().find(|name| *name == word))
    }

    fn query(&mut self) -> Result<Query> {
        self.part(&["query"])?;
        let mut query = Query::default();
        let mut allowed = &["filter", "group_by", "aggregate", "project"][..];
        while query.terminal.is_none() {
            match self.part(allowed)? {
                "filter" => (query.filter, allowed) = (Some(self.expr(1)?), &allowed[1..]),
                "group_by" => {
                    let within = |word: &str| word.parse().ok().filter(|count| *count <= MAX_KEYS);
                    let count = self.word("a number of keys from 0 to 2^31 - 1", within)?;
                    let key = self.output(|tokens| tokens.expr(1))?;
                    (query.group, allowed) = (Some(Group { count, key }), &["aggregate"]);
                }
                "project" => {
                    query.terminal = Some(Terminal::Project(self.outputs(Self::projected)?))
                }
                _ => query.terminal = Some(Terminal::Aggregate(self.outputs(Self::aggregated)?)),
            }
            self.close()?;
        }
        self.close().map(|()| query)
    }

    fn outputs<T>(&mut self, read: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut outputs = Vec::new();
        while outputs.is_empty() || self.next == Token::Open {
            outputs.push(read(self)?);
            self.close()?;
        }
        Ok(outputs)
    }

    fn output<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<Output<T>> {
        Ok(Output { position: Some(self.position), name: self.text()?, value: read(self)? })
    }

    fn projected(&mut self) -> Result<Output<Expr>> {
        self.part(&["as"])?;
        self.output(|tokens| tokens.expr(1))
    }

    fn aggregated(&mut self) -> Result<Output<Aggregate>> {
        let function = self.part(&Aggregate::NAMES.map(|(name, _)| name))?;
        self.output(|tokens| {
            let counts_rows = function == "count" && tokens.next != Token::Open;
            let operand = (!counts_rows).then(|| tokens.expr(1)).transpose()?;
            Ok(Aggregate { agg: choose("aggregate", function, &Aggregate::NAMES)?, operand })
        })
    }
}

fn plain_type(name: &str) -> Option<DataType> {
    types::NAMES.into_iter().find(|(word, _)| *word == name).map(|(_, data_type)| data_type)
}
