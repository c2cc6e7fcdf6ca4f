//! The values that a kernel's template is expanded with.

use std::borrow::Cow;

use minijinja::Value;

/// A template value. Every launch looks its kernel up by these, and they hash and compare several
/// times faster than MiniJinja's own.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Define {
    Nothing,
    Flag(bool),
    Number(usize),
    Text(Cow<'static, str>),
    List(Vec<Define>),
    Fields(Vec<(&'static str, Define)>),
}

/// Builds [`Define::Fields`] from `name: value` pairs.
macro_rules! defines {
    ($($name:ident: $value:expr),* $(,)?) => {
        $crate::gpu::Define::Fields(vec![$((stringify!($name), $value.into())),*])
    };
}
pub(crate) use defines;

macro_rules! define_from {
    ($($source:ty => $convert:expr),* $(,)?) => {$(
        impl From<$source> for Define {
            fn from(value: $source) -> Self {
                $convert(value)
            }
        }
    )*};
}

define_from! {
    bool => Define::Flag,
    usize => Define::Number,
    Option<usize> => |number: Option<usize>| number.map_or(Define::Nothing, Define::Number),
    &'static str => |text| Define::Text(Cow::Borrowed(text)),
    String => |text| Define::Text(Cow::Owned(text)),
    Vec<Define> => Define::List,
}

pub(super) fn to_context(fields: &[(&'static str, Define)]) -> Value {
    fields.iter().map(|(name, define)| (*name, to_value(define))).collect()
}

fn to_value(define: &Define) -> Value {
    match define {
        Define::Nothing => Value::from(()),
        Define::Flag(flag) => Value::from(*flag),
        Define::Number(number) => Value::from(*number),
        Define::Text(text) => Value::from(text.as_ref()),
        Define::List(items) => items.iter().map(to_value).collect(),
        Define::Fields(fields) => to_context(fields),
    }
}
