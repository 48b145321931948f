//! A WebAssembly component, as far as it can be known without compiling it.

use std::fs::File;
use std::path::Path;

use setpoint_client::read_limited;
use wasmparser::{Parser, Payload};

use crate::Error;

pub struct Component {
    /// The name of its Plugin.
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Default, serde::Serialize)]
pub struct Interfaces {
    pub exports: Vec<String>,
    pub imports: Vec<String>,
}

impl Component {
    /// Named after the file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = File::open(path)
            .and_then(read_limited)
            .map_err(Error::cannot("read", path))?;
        let name = slug(&path.file_stem().unwrap_or_default().to_string_lossy());
        Ok(Self { name, bytes })
    }

    pub fn interfaces(&self) -> Result<Interfaces, Error> {
        let refuse = |cause: &str| {
            let name = &self.name;
            Error::Failed(format!("{name} is not a WebAssembly component: {cause}"))
        };
        if !Parser::is_component(&self.bytes) {
            return Err(refuse("make one with `setpoint plugin build`"));
        }
        outermost(&self.bytes).map_err(|error| refuse(&error.to_string()))
    }
}

/// The modules and components inside have imports and exports of their own.
fn outermost(bytes: &[u8]) -> wasmparser::Result<Interfaces> {
    let (mut found, mut depth) = (Interfaces::default(), 0);
    for payload in Parser::new(0).parse_all(bytes) {
        match payload? {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::ComponentImportSection(imports) if depth == 1 => {
                for import in imports {
                    found.imports.push(import?.name.name.into());
                }
            }
            Payload::ComponentExportSection(exports) if depth == 1 => {
                for export in exports {
                    found.exports.push(export?.name.name.into());
                }
            }
            _ => {}
        }
    }
    Ok(found)
}

/// A name for a Plugin, from that of a file, a folder or a crate.
pub fn slug(text: &str) -> String {
    let lower = text.to_lowercase();
    let words = lower.split(|c: char| !c.is_ascii_alphanumeric());
    let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
    words.join("-")
}
