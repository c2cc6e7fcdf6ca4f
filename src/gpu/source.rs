//! Turns a file under wgsl/ into plain WGSL.
//!
//! A file is a MiniJinja template: a line that starts with `#` is a statement (`#if`, `#for`,
//! `#include`, `#macro`) and `${...}` is a value. Two declarations are then completed:
//! `var<storage, ...>` gets its binding number, and each `param name: type;` becomes a field of
//! the uniform `params`.

use std::fmt::Write;
use std::hash::{Hash, Hasher};
use std::sync::LazyLock;

use include_dir::{Dir, include_dir};
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, UndefinedBehavior};

use super::define::{Define, to_context};
use crate::error::{Error, Result};

/// The binding of `params`; storage buffers follow it.
pub(super) const PARAMS_BINDING: u32 = 0;

static FILES: Dir = include_dir!("$CARGO_MANIFEST_DIR/wgsl");

static TEMPLATES: LazyLock<Environment> = LazyLock::new(|| {
    let mut templates = Environment::new();
    let syntax =
        SyntaxConfig::builder().line_statement_prefix("#").variable_delimiters("${", "}").build();
    templates.set_syntax(syntax.expect("the delimiters are distinct"));
    templates.set_undefined_behavior(UndefinedBehavior::Strict);
    templates.set_keep_trailing_newline(true);
    templates.set_loader(|path| {
        Ok(FILES.get_file(path).and_then(|file| file.contents_utf8()).map(Into::into))
    });
    templates
});

/// Tells this build's kernels from those of any other.
pub(super) fn fingerprint() -> u64 {
    fn hash_folder(folder: &Dir, hasher: &mut impl Hasher) {
        folder.files().for_each(|file| file.contents().hash(hasher));
        folder.dirs().for_each(|inner| hash_folder(inner, hasher));
    }
    static FINGERPRINT: LazyLock<u64> = LazyLock::new(|| {
        let mut hasher = rustc_hash::FxHasher::default();
        env!("CARGO_PKG_VERSION").hash(&mut hasher);
        hash_folder(&FILES, &mut hasher);
        hasher.finish()
    });
    *FINGERPRINT
}

/// The file of `kernel` as it is written.
pub(super) fn template(kernel: &str) -> Option<&'static [u8]> {
    FILES.get_file(format!("{kernel}.wgsl")).map(|file| file.contents())
}

/// The files of a folder under wgsl/ as they are written, each with its name less the extension.
pub(crate) fn templates_in(folder: &str) -> impl Iterator<Item = (&'static str, &'static str)> {
    let files = FILES.get_dir(folder).into_iter().flat_map(Dir::files);
    files.filter_map(|file| Some((file.path().file_stem()?.to_str()?, file.contents_utf8()?)))
}

/// The WGSL of `kernel`, a path under wgsl/ without its extension.
pub(super) fn render(kernel: &str, defines: &[(&'static str, Define)]) -> Result<String> {
    let text = TEMPLATES
        .get_template(&format!("{kernel}.wgsl"))
        .and_then(|template| template.render(to_context(defines)))
        .map_err(|error| {
            let chain = std::iter::successors(Some(&error as &dyn std::error::Error), |error| {
                error.source()
            });
            let causes: Vec<_> = chain.map(ToString::to_string).collect();
            Error::Device(format!("kernel {kernel} did not expand: {}", causes.join(": ")))
        })?;
    Ok(complete_declarations(&text))
}

fn complete_declarations(text: &str) -> String {
    let (mut source, mut fields, mut binding) = (String::new(), String::new(), PARAMS_BINDING);
    for line in text.lines() {
        if let Some(field) = line.strip_prefix("param ") {
            let _ = writeln!(fields, "    {}", field.replacen(';', ",", 1));
            continue;
        }
        if line.starts_with("var<storage") {
            binding += 1;
            let _ = write!(source, "@group(0) @binding({binding}) ");
        }
        let _ = writeln!(source, "{line}");
    }
    if !fields.is_empty() {
        let _ = writeln!(source, "struct Params {{\n{fields}}}");
        let _ =
            writeln!(source, "@group(0) @binding({PARAMS_BINDING}) var<uniform> params: Params;");
    }
    source
}
