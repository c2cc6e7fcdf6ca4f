//! The values that a kernel's template is expanded with.

use std::borrow::Cow;
use std::hash::{BuildHasher, Hash, Hasher};
use std::sync::Arc;

use minijinja::Value;
use rustc_hash::FxBuildHasher;

/// A template value. Every launch looks its kernel up by these, and they hash and compare several
/// times faster than MiniJinja's own.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub(crate) enum Define {
    Nothing,
    Flag(bool),
    Number(usize),
    Text(Cow<'static, str>),
    LongText(LongText),
    List(Vec<Define>),
    Fields(Vec<(&'static str, Define)>),
}

/// Text that is hashed once, and compared with its own clones at no cost.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct LongText(Arc<(u64, String)>);

impl From<String> for LongText {
    fn from(text: String) -> Self {
        Self(Arc::new((FxBuildHasher.hash_one(&text), text)))
    }
}

impl Hash for LongText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.0.hash(state);
    }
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
    LongText => Define::LongText,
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
        Define::LongText(text) => Value::from(text.0.1.as_str()),
        Define::List(items) => items.iter().map(to_value).collect(),
        Define::Fields(fields) => to_context(fields),
    }
}
