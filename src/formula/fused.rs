//! The second tier: gives a kernel the code and the bindings of wgsl/lib/program/fused.wgsl.

use super::Formula;
use super::emit::Body;
use super::needs::{Needs, upload_literals};
use crate::column::{Pass, Physical};
use crate::error::Result;
use crate::gpu::{self, Define, Dispatch, defines};

/// Up to this weight, a kernel is bound by its loads, so a thread keeps four rows in flight.
const LIGHT: usize = 40;

/// The code of formulas that fit one kernel.
pub(super) struct Fused {
    body: Body,
    results: Vec<Define>,
}

/// Describes result `index` to wgsl/lib/program/evaluated.wgsl.
pub(super) fn define_result(index: usize, physical: Physical, nullable: bool) -> Define {
    defines! { name: format!("v{index}"), type: physical.define(physical.name()), nullable: nullable }
}

impl Fused {
    pub fn new(formulas: &[Formula], needs: &Needs) -> Self {
        let results = formulas.iter().enumerate();
        let results = results.map(|(index, f)| define_result(index, f.physical(), f.nullable()));
        Self { body: Body::of(formulas, needs), results: results.collect() }
    }

    /// Adds the formulas' code and columns to `pass`, which decides its variant. Queues no work.
    pub fn describe(&self, pass: Pass, needs: &Needs) -> Result<Pass> {
        let Self { body, results } = self;
        let heaps = needs.heaps.iter().map(|heap| heap.page_count().map(Define::from));
        let types = body.types.iter().map(|physical| physical.define(physical.name()));
        let info = gpu::adapter_info()?;
        let formula = defines! {
            body: body.statements.join("\n"),
            results: results.clone(),
            types: types.collect::<Vec<_>>(),
            arithmetic: body.arithmetic,
            libraries: body.libraries.iter().map(|&name| name.into()).collect::<Vec<_>>(),
            constants: body.constants.len(),
            software: info.software,
            hardware_f64: info.native_f64 && body.arithmetic,
            faults: needs.faults.len(),
            reads_memory: needs.reads_memory,
            heaps: heaps.collect::<Result<Vec<_>>>()?,
            written_pages: needs.target.as_ref().map_or(Ok(0), |heap| heap.page_count())?,
            in_flight: if needs.cost.weight <= LIGHT && body.libraries.is_empty() { 4 } else { 1 },
        };
        let pass = pass.with(|kernel| kernel.define("formula", formula));
        let pass = pass.at_most(needs.cost.launch_rows());
        needs.columns.iter().try_fold(pass, |pass, (column, whole)| pass.listed(column, *whole))
    }

    /// Gives a described kernel its literals, heaps and error words.
    pub fn bind(&self, mut kernel: Dispatch, needs: &Needs) -> Result<Dispatch> {
        for (index, &constant) in self.body.constants.iter().enumerate() {
            kernel = kernel.bits(format!("k{index}"), constant);
        }
        for (index, word) in needs.error_words()?.into_iter().enumerate() {
            kernel = kernel.raises(format!("fault{index}"), word);
        }
        for (index, heap) in needs.heaps.iter().enumerate() {
            (kernel, _) = heap.bind(kernel, &format!("h{index}"))?;
        }
        if let Some(heap) = &needs.target {
            (kernel, _) = heap.bind(kernel, "written")?;
        }
        if needs.reads_memory {
            kernel = kernel.bind("literals", &upload_literals(&self.body.literal_bytes)?);
        }
        Ok(kernel.param("opaque_zero", 0))
    }
}
