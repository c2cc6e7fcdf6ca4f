//! Checks a kernel against what an M-series GPU offers. The apple profile applies this to every
//! kernel that it compiles, so any adapter finds the kernels that Metal would refuse.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

use naga::back::msl;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, FunctionInfo, ModuleInfo};
use naga::{
    AddressSpace, BinaryOperator, Block, Expression, Function, Module, ScalarKind, Statement,
    StorageAccess, TypeInner,
};

use super::source::PARAMS_BINDING;

pub(super) const APPLE_BUFFERS: u32 = 29;
pub(super) const APPLE_WORKGROUP_BYTES: u32 = 32 << 10;

/// No binary64 and no 64-bit atomics.
pub(super) const CAPABILITIES: Capabilities =
    Capabilities::SHADER_INT64.union(Capabilities::SUBGROUP);

/// The kernel as MSL, or the reason that Metal could not run it.
pub(super) fn translate(module: &Module, info: &ModuleInfo) -> Result<String, String> {
    let entry = info.get_entry_point(0);
    let (mut buffers, mut workgroup_bytes) = (0, 0);
    for (_, global) in
        module.global_variables.iter().filter(|&(handle, _)| !entry[handle].is_empty())
    {
        buffers += u32::from(global.binding.is_some());
        if global.space == AddressSpace::WorkGroup {
            // Metal sizes each threadgroup variable in steps of 16 bytes.
            workgroup_bytes +=
                module.types[global.ty].inner.size(module.to_ctx()).next_multiple_of(16);
        }
    }
    if buffers > APPLE_BUFFERS {
        return Err(format!("it binds {buffers} buffers"));
    }
    if workgroup_bytes > APPLE_WORKGROUP_BYTES {
        return Err(format!("it has {workgroup_bytes} bytes of workgroup memory"));
    }
    let functions = module.functions.iter().map(|(handle, function)| (function, &info[handle]));
    for (function, info) in functions.chain([(&module.entry_points[0].function, entry)]) {
        if has_wide_subgroup_operation(module, info, &function.body) {
            return Err("it has a subgroup operation on a 64-bit value".into());
        }
        if has_narrowed_bool(module, info, function) {
            return Err("it builds a struct or array from `&`, `|` or `^` of Booleans".into());
        }
    }
    as_wgpu_would(module, info).map_err(|error| error.to_string())
}

/// Keeps the MSL of one variant of `kernel` in `folder`, for a compiler to check.
pub(super) fn save(folder: &Path, kernel: &str, text: &str) -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    text.hash(&mut hasher);
    let name = format!("{}-{:016x}.metal", kernel.replace('/', "-"), hasher.finish());
    fs::create_dir_all(folder)?;
    fs::write(folder.join(name), text)
}

/// The MSL that wgpu's Metal backend makes of a kernel on macOS 12, with our pipeline's options.
fn as_wgpu_would(module: &Module, info: &ModuleInfo) -> Result<String, Box<dyn std::error::Error>> {
    let entry = &module.entry_points[0];
    let selected = Some((entry.stage, entry.name.as_str()));
    let (module, info) = naga::back::pipeline_constants::process_overrides(
        module,
        info,
        selected,
        &Default::default(),
    )?;

    // The parameters have slot 0, the buffers in use the next slots, and their sizes the last.
    let mut resources = msl::BindingMap::default();
    let mut slots = 1;
    for (handle, global) in module.global_variables.iter() {
        let (Some(binding), false) = (global.binding, info.get_entry_point(0)[handle].is_empty())
        else {
            continue;
        };
        let mut target = msl::BindTarget { buffer: Some(0), ..Default::default() };
        if binding.binding != PARAMS_BINDING {
            target.buffer = Some(slots);
            target.mutable = global.space.access().contains(StorageAccess::STORE);
            slots += 1;
        }
        resources.insert(binding, target);
    }
    let resources =
        msl::EntryPointResources { resources, immediates_buffer: None, sizes_buffer: Some(slots) };

    let restrict = BoundsCheckPolicy::Restrict;
    let options = msl::Options {
        lang_version: (2, 4),
        per_entry_point_map: [(entry.name.clone(), resources)].into(),
        fake_missing_bindings: false,
        bounds_check_policies: BoundsCheckPolicies {
            index: restrict,
            buffer: restrict,
            ..Default::default()
        },
        zero_initialize_workgroup_memory: false,
        ..Default::default()
    };
    let (text, found) = msl::write_string(&module, &info, &options, &Default::default())?;
    // An entry point that cannot be written is left out of the text, and reported here.
    found.entry_point_names.into_iter().try_for_each(|name| name.map(drop))?;
    Ok(text)
}

/// naga accepts these, and Metal's compiler does not.
fn has_wide_subgroup_operation(module: &Module, info: &FunctionInfo, block: &Block) -> bool {
    let within = |block| has_wide_subgroup_operation(module, info, block);
    block.iter().any(|statement| match statement {
        Statement::SubgroupGather { argument, .. }
        | Statement::SubgroupCollectiveOperation { argument, .. } => {
            info[*argument].ty.inner_with(&module.types).scalar_width() == Some(8)
        }
        Statement::Block(body) => within(body),
        Statement::If { accept, reject, .. } => within(accept) || within(reject),
        Statement::Loop { body, continuing, .. } => within(body) || within(continuing),
        Statement::Switch { cases, .. } => cases.iter().any(|case| within(&case.body)),
        _ => false,
    })
}

/// In MSL such an operation gives an `int`, which a brace initialiser may not narrow to `bool`.
/// A `let` converts it first.
fn has_narrowed_bool(module: &Module, info: &FunctionInfo, function: &Function) -> bool {
    use BinaryOperator::{And, ExclusiveOr, InclusiveOr};
    let is_bitwise_bool = |&part: &naga::Handle<Expression>| {
        matches!(
            function.expressions[part],
            Expression::Binary { op: And | InclusiveOr | ExclusiveOr, .. }
        ) && !function.named_expressions.contains_key(&part)
            && info[part].ty.inner_with(&module.types).scalar_kind() == Some(ScalarKind::Bool)
    };
    function.expressions.iter().any(|(_, expression)| match expression {
        Expression::Compose { ty, components } => {
            !matches!(module.types[*ty].inner, TypeInner::Vector { .. })
                && components.iter().any(is_bitwise_bool)
        }
        _ => false,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::gpu::shader::parse;

    fn check(declarations: &str, body: &str) -> Result<String, String> {
        let source = format!(
            "{declarations}
             @group(0) @binding(9) var<storage, read_write> data: array<u64>;
             @compute @workgroup_size(64) fn main() {{ {body} }}"
        );
        let (module, info) = parse(&source, CAPABILITIES)?;
        translate(&module, &info)
    }

    #[test]
    fn a_narrow_subgroup_operation_translates() {
        assert!(
            check("", "data[0] = u64(subgroupAdd(u32(data[1])));").unwrap().contains("simd_sum")
        );
    }

    #[test]
    fn buffers_get_slots_and_bounds_checks() {
        let declarations = "@group(0) @binding(3) var<storage> unused: array<u32>;
                            @group(0) @binding(4) var<storage> given: array<u32>;";
        let text = check(declarations, "data[given[0]] = 1;").unwrap();
        for expected in ["& given [[buffer(1)]]", "_buffer_sizes [[buffer(3)]]", "metal::min("] {
            assert!(text.contains(expected), "{expected} is not in {text}");
        }
    }

    #[test]
    fn a_wide_subgroup_operation_is_refused_wherever_it_is() {
        let nested = "loop { if data[2] > 0 { data[0] = subgroupAdd(data[1]); } break; }";
        assert!(check("", nested).unwrap_err().contains("64-bit"));
        let helper = "fn shuffled() -> u64 { return subgroupShuffle(data[1], 0u); }";
        assert!(check(helper, "data[0] = shuffled();").unwrap_err().contains("64-bit"));
    }

    #[test]
    fn a_bitwise_boolean_in_a_constructor_is_refused() {
        let built = |op| {
            check(
                "struct Flag { on: bool }",
                &format!("data[0] = u64(Flag((data[1] > 0) {op} (data[2] > 0)).on);"),
            )
        };
        assert!(built("&").unwrap_err().contains("Booleans"));
        assert!(built("&&").is_ok());
    }

    #[test]
    fn too_much_workgroup_memory_is_refused() {
        let refused = check("var<workgroup> tile: array<u64, 4097>;", "data[0] = tile[1];");
        assert!(refused.unwrap_err().contains("workgroup memory"));
    }

    #[test]
    fn binary64_is_refused() {
        assert!(check("enable wgpu_f64;", "data[0] = u64(f64(data[1]) * 2.0lf);").is_err());
    }
}
