//! Builds expressions in Rust.

use std::ops;

use arrow::array::Array as ArrowArray;
use arrow::datatypes::{DataType, ToByteSlice};

use super::types::{Family, check_valid, span};
use super::{Expr, Form, Literal, Stored};
use crate::column::NativeType;
use crate::error::{Error, Result};
use crate::formula::{ArithOp, CompareOp, UnaryOp};
use crate::function::{DatePart, Period, Rounding, ScalarFunction};

/// The column of this name.
pub fn col(name: &str) -> Expr {
    Expr::new(Form::Column(name.into()), None)
}

/// A literal. A number adapts to the other operands; [`Expr::typed`] and [`Expr::value`] fix a type.
/// Wherever an operand is `impl Into<Expr>`, the bare value will do.
pub fn lit(value: impl Into<Expr>) -> Expr {
    value.into()
}

/// The first of `operands` that is not null.
pub fn coalesce_expr(operands: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::call("coalesce", operands)
}

/// Strings end to end.
pub fn concat_expr(operands: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::call("concat", operands)
}

fn built(form: Result<Form>) -> Expr {
    Expr::new(form.unwrap_or_else(Form::Invalid), None)
}

fn literal(literal: Literal) -> Expr {
    built(Ok(Form::Literal(literal)))
}

/// Methods that call a function on `self` and other arguments, or on `self` and one more operand.
macro_rules! methods {
    ($($(#[$doc:meta])* $name:ident($($parameter:ident: $type:ty),*) => $function:expr $(, $argument:expr)*;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, $($parameter: $type),*) -> Expr {
            Expr::call($function, [Some(self) $(, optional($argument))*].into_iter().flatten())
        }
    )*};
    (two $($(#[$doc:meta])* $name:ident => $function:expr;)*) => {$(
        $(#[$doc])*
        pub fn $name(self, other: impl Into<Expr>) -> Expr {
            Expr::call($function, [self, other.into()])
        }
    )*};
}

fn optional(argument: impl Into<Option<Expr>>) -> Option<Expr> {
    argument.into()
}

impl Expr {
    /// A call of any [function](crate::scalar_functions), by its name. A constant argument is a
    /// literal: a string for a pattern or a keyword, and a [null](Self::null) for its type.
    ///
    /// ```
    /// use arrowmetal::{Expr, col, lit};
    ///
    /// let part = Expr::call("substr", [col("text"), col("start"), lit(3)]);
    /// assert_eq!(part.to_string(), r#"(substr (col "text") (col "start") 3)"#);
    /// ```
    pub fn call(name: &str, arguments: impl IntoIterator<Item = Expr>) -> Expr {
        let function = ScalarFunction::named(name);
        built(function.map(|function| Form::Call(function, arguments.into_iter().collect())))
    }

    /// A literal of exactly this Rust type.
    pub fn typed<T: NativeType>(value: T) -> Expr {
        literal(Literal::Typed(
            T::DATA_TYPE,
            Some(Stored::of_bytes(&T::DATA_TYPE, value.to_byte_slice())),
        ))
    }

    /// A literal from an Arrow array of length 1, for decimals, dates and every other type.
    pub fn value(value: &dyn ArrowArray) -> Expr {
        built(Literal::of_array(value).map(Form::Literal))
    }

    /// A literal of an integer, decimal or temporal type, from the integer that a column stores.
    ///
    /// ```
    /// use arrowmetal::{Expr, arrow::datatypes::DataType};
    ///
    /// assert_eq!(Expr::stored(DataType::Decimal128(9, 2), 150).to_string(), "(decimal 9 2 150)");
    /// ```
    pub fn stored(data_type: DataType, value: i128) -> Expr {
        let family = Family::of(&data_type);
        let is_whole = matches!(family, Family::Int | Family::Decimal) || family.is_temporal();
        built(check_valid(&data_type).and_then(|()| {
            match is_whole && span(&data_type).contains(&value) {
                true => Ok(Form::Literal(Literal::Typed(data_type, Some(Stored::Integer(value))))),
                false => {
                    Err(Error::InvalidInput(format!("type {data_type} does not store {value}")))
                }
            }
        }))
    }

    /// A null of this type.
    pub fn null(data_type: DataType) -> Expr {
        built(check_valid(&data_type).and_then(|()| match Family::of(&data_type) {
            Family::Other => Err(Error::Unsupported(format!("a value of type {data_type}"))),
            _ => Ok(Form::Literal(Literal::Typed(data_type, None))),
        }))
    }

    /// `self op other`, for operators that Rust has no symbol for too.
    pub fn arith(self, op: ArithOp, other: impl Into<Expr>) -> Expr {
        Expr::call(op.name(), [self, other.into()])
    }

    /// `self op other`.
    pub fn compare(self, op: CompareOp, other: impl Into<Expr>) -> Expr {
        Expr::call(op.name(), [self, other.into()])
    }

    /// `yes` where this condition is true, `no` where it is false, and null where it is.
    pub fn if_else(self, yes: impl Into<Expr>, no: impl Into<Expr>) -> Expr {
        Expr::call("if_else", [self, yes.into(), no.into()])
    }

    /// The exact quotient of two decimals of one scale, rounded to a whole number.
    pub fn quotient(self, divisor: impl Into<Expr>, rounding: Rounding) -> Expr {
        Expr::call("quotient", [self, divisor.into(), lit(rounding.name())])
    }

    /// Whether the value is one of these literals. It is never null.
    pub fn is_in(self, members: impl IntoIterator<Item = impl Into<Expr>>) -> Expr {
        Expr::call("is_in", [self].into_iter().chain(members.into_iter().map(Into::into)))
    }

    methods! { two
        /// `==`
        equals => "eq";
        /// `!=`
        not_equals => "ne";
        /// `<`
        lt => "lt";
        /// `<=`
        le => "le";
        /// `>`
        gt => "gt";
        /// `>=`
        ge => "ge";
        /// Three-valued and: false if either is. `&` is null if either is null.
        and_kleene => "and_kleene";
        /// Three-valued or: true if either is. `|` is null if either is null.
        or_kleene => "or_kleene";
        /// This value, or `other` where it is null.
        fill_null => "fill_null";
    }

    methods! {
        /// A function of one number.
        unary(op: UnaryOp) => op.name();
        /// Whether the value is null.
        is_null() => "is_null";
        /// Whether the value is not null.
        is_valid() => "is_valid";
        /// As [`Array::cast`](crate::Array::cast), but a string keeps its layout.
        cast(to: DataType) => "cast", literal(Literal::Typed(to, None));
        /// As [`cast`](Self::cast), but it fails rather than change a value.
        cast_checked(to: DataType) => "cast_checked", literal(Literal::Typed(to, None));
        /// True, but it fails in a row where this condition is false.
        require() => "require";
        /// The same strings, which are exported as views.
        as_views() => "as_views";
        /// As [`Array::hash64`](crate::Array::hash64).
        hash64() => "hash64";
        /// A decimal rounded to `digits` after the point, halves away from zero.
        round_to(digits: i64) => "round_to", lit(digits);
        /// A field of a date, timestamp or time, as `Int64`.
        date_part(part: DatePart) => part.name();
        /// A date or timestamp, rounded down.
        date_trunc(period: Period) => "date_trunc", lit(period.name());
        /// Whether the string is `text`.
        str_equals(text: &str) => "str_eq", lit(text);
        /// Whether the string starts with `text`.
        starts_with(text: &str) => "starts_with", lit(text);
        /// Whether the string ends with `text`.
        ends_with(text: &str) => "ends_with", lit(text);
        /// Whether the string contains `text`.
        contains(text: &str) => "contains", lit(text);
        /// Whether a regular expression matches anywhere in the string.
        matches(regex: &str) => "matches", lit(regex);
        /// The number of bytes, as `Int32`.
        byte_length() => "byte_length";
        /// The number of characters, as `Int32`.
        char_length() => "char_length";
        /// Up to `length` characters from `start`, which counts from the end if it is negative.
        substr(start: i64, length: Option<u64>) => "substr", lit(start), length.map(lit);
        /// Without `characters`, or white space, at both ends.
        strip(characters: Option<&str>) => "strip", characters.map(lit);
        /// Without `characters`, or white space, at the start.
        lstrip(characters: Option<&str>) => "lstrip", characters.map(lit);
        /// Without `characters`, or white space, at the end.
        rstrip(characters: Option<&str>) => "rstrip", characters.map(lit);
        /// As [`Array::upper`](crate::Array::upper).
        upper() => "upper";
        /// As [`Array::lower`](crate::Array::lower).
        lower() => "lower";
        /// As [`Array::hash32`](crate::Array::hash32).
        hash32() => "hash32";
    }
}

macro_rules! literals {
    ($($variant:ident: $($native:ty),*;)*) => {$($(
        impl From<$native> for Expr {
            fn from(value: $native) -> Expr {
                literal(Literal::$variant(value.into()))
            }
        }
    )*)*};
}

literals! {
    Int: i8, i16, i32, i64, u8, u16, u32, u64;
    Float: f32, f64;
}

impl From<bool> for Expr {
    fn from(flag: bool) -> Expr {
        literal(Literal::Typed(DataType::Boolean, Some(Stored::Integer(flag.into()))))
    }
}

/// A string literal, not a column.
impl From<&str> for Expr {
    fn from(text: &str) -> Expr {
        literal(Literal::string(text))
    }
}

/// One integer and one float type may stand on the left, so that a bare number needs no suffix.
macro_rules! operators {
    ($($trait:ident $method:ident => $function:expr, [$($left:ty),*];)*) => {$(
        impl<T: Into<Expr>> ops::$trait<T> for Expr {
            type Output = Expr;

            fn $method(self, other: T) -> Expr {
                Expr::call($function, [self, other.into()])
            }
        }
        $(impl ops::$trait<Expr> for $left {
            type Output = Expr;

            fn $method(self, other: Expr) -> Expr {
                Expr::call($function, [self.into(), other])
            }
        })*
    )*};
}

operators! {
    Add add => "add", [i64, f64];
    Sub sub => "sub", [i64, f64];
    Mul mul => "mul", [i64, f64];
    Div div => "div", [i64, f64];
    Rem rem => "rem", [i64, f64];
    Shl shl => "shl", [i64];
    Shr shr => "shr", [i64];
    BitXor bitxor => "bit_xor", [i64];
    BitAnd bitand => "and", [];
    BitOr bitor => "or", [];
}

impl ops::Neg for Expr {
    type Output = Expr;

    fn neg(self) -> Expr {
        self.unary(UnaryOp::Negate)
    }
}

impl ops::Not for Expr {
    type Output = Expr;

    fn not(self) -> Expr {
        Expr::call("not", [self])
    }
}
