//! The first stage of compiling a kernel, which needs no device: from its template to naga's
//! module, and what that binds.

use std::path::PathBuf;

use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};
use naga::{AddressSpace, StorageAccess, TypeInner};

use super::adapter::{DeviceInfo, Limits};
use super::kernel::{Interface, Param, StorageBinding, refused};
use super::portability;
use super::settings::Settings;
use super::unused::without_unused_functions;
use crate::error::{Error, Result};

#[derive(Clone)]
pub(super) struct Shader {
    pub module: naga::Module,
    pub interface: Interface,
}

/// What a kernel may use on an adapter, and how that is checked.
pub(super) struct Target {
    capabilities: Capabilities,
    is_apple_profile: bool,
    msl_dir: Option<PathBuf>,
}

impl Target {
    pub fn new(settings: &Settings, info: &DeviceInfo, limits: Limits) -> Self {
        let mut capabilities = portability::CAPABILITIES;
        capabilities.set(Capabilities::FLOAT64, info.native_f64);
        capabilities.set(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS, limits.wide_atomics);
        Self {
            capabilities,
            is_apple_profile: settings.is_apple_profile(),
            msl_dir: settings.msl_dir.clone(),
        }
    }

    pub fn shader(&self, name: &str, source: &str) -> Result<Shader> {
        // The apple profile checks every function for Metal, whether or not this variant calls it.
        let pruned = (!self.is_apple_profile).then(|| without_unused_functions(source));
        let source = pruned.as_deref().unwrap_or(source);
        let (module, info) = parse(source, self.capabilities).map_err(|why| refused(name, &why))?;
        if self.is_apple_profile {
            let msl = portability::translate(&module, &info).map_err(|why| refused(name, &why))?;
            if let Some(folder) = &self.msl_dir {
                portability::save(folder, name, &msl).map_err(|error| {
                    Error::InvalidInput(format!("ARROWMETAL_MSL_DIR cannot be written: {error}"))
                })?;
            }
        }
        Ok(Shader { interface: reflect(&module, &info), module })
    }
}

pub(super) fn parse(
    source: &str,
    capabilities: Capabilities,
) -> Result<(naga::Module, ModuleInfo), String> {
    let module =
        naga::front::wgsl::parse_str(source).map_err(|error| error.emit_to_string(source))?;
    let mut validator = Validator::new(ValidationFlags::all(), capabilities);
    let info = validator.validate(&module).map_err(|error| error.emit_to_string(source))?;
    Ok((module, info))
}

fn reflect(module: &naga::Module, info: &ModuleInfo) -> Interface {
    let mut interface = Interface::default();
    let entry = info.get_entry_point(0);
    for (handle, global) in module.global_variables.iter() {
        let (Some(slot), false) = (&global.binding, entry[handle].is_empty()) else {
            continue;
        };
        match (global.space, &module.types[global.ty].inner) {
            (AddressSpace::Storage { access }, _) => interface.buffers.push(StorageBinding {
                name: global.name.clone().unwrap_or_default(),
                binding: slot.binding,
                read_only: !access.contains(StorageAccess::STORE),
            }),
            (AddressSpace::Uniform, TypeInner::Struct { members, span }) => {
                interface.params_bytes = (*span as usize).next_multiple_of(16);
                interface.params.extend(members.iter().map(|member| Param {
                    name: member.name.clone().unwrap_or_default(),
                    offset: member.offset as usize,
                    bytes: module.types[member.ty].inner.size(module.to_ctx()) as usize,
                }));
            }
            _ => {}
        }
    }
    interface
}
