//! The options of steps by their names in a plan's JSON, which the bindings use too.

use std::str::FromStr;

use serde::Deserialize;
use serde::de::value::{Error as NameError, StrDeserializer};

use super::JoinKind;
use crate::error::{Error, Result};
use crate::ops::{AsOfStrategy, Keep};

macro_rules! from_name {
    ($($option:ty: $field:literal),*) => {$(
        impl FromStr for $option {
            type Err = Error;

            fn from_str(name: &str) -> Result<Self> {
                Self::deserialize(StrDeserializer::<NameError>::new(name))
                    .map_err(|cause| Error::InvalidInput(format!("{}: {cause}", $field)))
            }
        }
    )*};
}

from_name!(JoinKind: "how", Keep: "keep", AsOfStrategy: "strategy");
