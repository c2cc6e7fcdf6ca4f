//! The names and types of a step's columns.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, SchemaRef};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::op::key_name;
use crate::column::Physical;
use crate::error::{Error, Result};
use crate::expr::types::value_type;
use crate::expr::{Expr, excerpt};

pub(super) struct Schema {
    fields: Vec<(String, DataType)>,
    positions: FxHashMap<String, usize>,
}

impl Schema {
    pub fn new(fields: Vec<(String, DataType)>) -> Result<Arc<Self>> {
        let mut positions = FxHashMap::with_capacity_and_hasher(fields.len(), FxBuildHasher);
        for (position, (name, _)) in fields.iter().enumerate() {
            if positions.insert(name.clone(), position).is_some() {
                return Err(Error::InvalidInput(format!("two columns are named {name:?}")));
            }
        }
        Ok(Arc::new(Self { fields, positions }))
    }

    pub fn fields(&self) -> &[(String, DataType)] {
        &self.fields
    }

    pub fn names(&self) -> impl Iterator<Item = &String> + Clone {
        self.fields.iter().map(|(name, _)| name)
    }

    pub fn width(&self) -> usize {
        self.fields.len()
    }

    pub fn has(&self, name: &str) -> bool {
        self.positions.contains_key(name)
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.positions.get(name).copied()
    }

    pub fn position(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let names = excerpt(&format!("{:?}", self.names().take(40).collect::<Vec<_>>()));
            Error::InvalidInput(format!("there is no column {:?} among {names}", excerpt(name)))
        })
    }

    pub fn positions<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<Vec<usize>> {
        names.into_iter().map(|name| self.position(name)).collect()
    }

    /// The positions of a bound step's keys.
    pub fn key_positions<'a>(
        &self,
        keys: impl IntoIterator<Item = &'a Expr>,
    ) -> Result<Vec<usize>> {
        keys.into_iter().map(|key| self.position(key_name(key))).collect()
    }

    pub fn data_type(&self, name: &str) -> Result<&DataType> {
        Ok(&self.fields[self.position(name)?].1)
    }

    /// The type that an expression sees.
    pub fn value_type(&self, name: &str) -> Result<DataType> {
        Ok(value_type(self.data_type(name)?).clone())
    }

    /// The type of a column that is sorted, grouped or joined by.
    pub fn key_type(&self, name: &str) -> Result<&DataType> {
        let data_type = self.data_type(name)?;
        let refused =
            |_| Error::Unsupported(format!("column {name:?} of type {data_type} as a key"));
        Physical::of(data_type).map_err(refused).and(Ok(data_type))
    }

    /// The type of the column that `expr` gives.
    pub fn output_type(&self, expr: &Expr) -> Result<DataType> {
        match expr.as_column() {
            Some(name) => self.data_type(name).cloned(),
            None => Ok(expr.check(&|name| self.value_type(name))?.alone()),
        }
    }

    pub fn can_fail(&self, expr: &Expr) -> bool {
        expr.can_fail(&|name| self.value_type(name))
    }

    pub fn pick(self: &Arc<Self>, names: &[String]) -> Result<Arc<Self>> {
        if self.names().eq(names) {
            return Ok(self.clone());
        }
        Self::new(self.positions(names)?.into_iter().map(|at| self.fields[at].clone()).collect())
    }

    /// For these columns followed by `added`, the position of each column that remains once those
    /// have replaced their namesakes.
    pub fn replaced_by<'a>(&self, added: impl Iterator<Item = &'a String>) -> Vec<usize> {
        let mut kept: Vec<_> = (0..self.width()).collect();
        for (name, position) in added.zip(self.width()..) {
            match self.positions.get(name) {
                Some(&replaced) => kept[replaced] = position,
                None => kept.push(position),
            }
        }
        kept
    }

    /// With `added` in the place of their namesakes, or else at the end.
    pub fn with(&self, added: Vec<(String, DataType)>) -> Result<Arc<Self>> {
        let added = Self::new(added)?;
        let all = [&self.fields[..], &added.fields].concat();
        Self::new(self.replaced_by(added.names()).into_iter().map(|at| all[at].clone()).collect())
    }

    pub fn to_arrow(&self) -> SchemaRef {
        let fields =
            self.fields.iter().map(|(name, data_type)| Field::new(name, data_type.clone(), true));
        Arc::new(arrow::datatypes::Schema::new(fields.collect::<Vec<_>>()))
    }
}
