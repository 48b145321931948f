//! `setpoint compose` and `setpoint replay`: a pipeline with no server.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_client::{Data, Manifest, plain, print_documents, read_manifests, show_explanation};
use setpoint_engine::{RecordedStep, Recording, UnknownFields};
use setpoint_model::kinds::{CompositionSpec, DefinitionSpec, function_names};
use setpoint_model::{Digest, FieldError, Object};
use setpoint_sandbox::{Component, Sandbox};
use setpoint_schema::Schema;

use crate::Error;

#[derive(clap::Args)]
pub struct Compose {
    /// A file with the composite
    xr: PathBuf,
    /// A file with the Composition
    composition: PathBuf,
    /// The composite's Definition or XRD, to check it against and take its defaults from
    #[arg(long, visible_alias = "xrd", value_name = "FILE")]
    definition: Option<PathBuf>,
    /// Children that already exist, as a file or a folder; may be repeated
    #[arg(long, value_name = "PATH")]
    observed: Vec<PathBuf>,
    /// Objects that functions may ask for, as a file or a folder; may be repeated
    #[arg(long, value_name = "PATH")]
    required: Vec<PathBuf>,
    /// The component of a function that is not built in; may be repeated
    #[arg(long, value_name = "NAME=FILE", value_parser = named_file)]
    function: Vec<(String, PathBuf)>,
}

#[derive(clap::Args)]
pub struct Replay {
    /// What `setpoint explain KIND NAME --record FILE` saved
    file: PathBuf,
    #[arg(short, long, value_name = "FORMAT")]
    output: Option<Data>,
}

impl Compose {
    pub async fn run(self) -> Result<(), Error> {
        let composition = only(&self.composition, "Composition", |object| {
            object["kind"] == "Composition"
        })?;
        let spec: CompositionSpec = typed(&composition, &composition.object["spec"])?;
        let is_setup =
            |object: &Value| object["kind"] == "Composition" || object["kind"] == "Definition";
        let mut xr = only(&self.xr, "composite", |object| !is_setup(object))?;
        let claim_of = self
            .definition
            .as_deref()
            .map(|file| conform(&mut xr, file))
            .transpose()?
            .flatten();
        let mut composite: Object = typed(&xr, &xr.object)?;
        let wanted = &spec.composite_type_ref.kind;
        if claim_of.as_ref().unwrap_or(&composite.kind) != wanted {
            let message = format!(
                "{}: the Composition is for {wanted}, not {}; a claim needs --definition",
                xr.origin, composite.kind
            );
            return Err(Error::Failed(plain(&message)));
        }
        if composite.metadata.uid.is_empty() {
            let hex = Digest::of(composite.metadata.name.as_bytes()).hex();
            composite.metadata.uid = [0..8, 8..12, 12..16, 16..20, 20..32]
                .map(|part| &hex[part])
                .join("-");
        }
        let (sandbox, mut steps, mut components) = (sandbox()?, Vec::new(), Vec::new());
        for step in spec.pipeline {
            let (function, input) = (
                step.function_ref.name,
                step.input.map(|input| input.get().to_owned()),
            );
            let component = load(&sandbox, self.component(&function)?).await?;
            let at = format!("{}: step {:?}: input", composition.origin, step.step);
            setpoint_engine::check_settings(
                &component,
                input
                    .as_deref()
                    .and_then(|text| text.parse().ok())
                    .unwrap_or(json!({})),
                &at,
            )
            .await?;
            steps.push(RecordedStep {
                step: step.step,
                function,
                digest: component.digest(),
                input,
            });
            components.push(component);
        }
        let recording = Recording::imagine(
            &composite,
            claim_of.as_deref(),
            objects(&self.observed)?,
            objects(&self.required)?,
            steps,
        );
        let explanation = recording
            .replay(components)
            .await
            .map_err(|failure| Error::Failed(plain(&failure.message)))?;
        if !explanation.missing.is_empty() {
            return Err(Error::Failed(plain(&format!(
                "{}: give it with --required",
                explanation.missing.join("; ")
            ))));
        }
        for result in &explanation.results {
            eprintln!(
                "{}",
                plain(
                    &["severity", "step", "message"]
                        .map(|field| result[field].as_str().unwrap_or_default())
                        .join(": ")
                )
            );
        }
        Ok(print_documents(&explanation.documents)?)
    }

    fn component(&self, function: &str) -> Result<Vec<u8>, Error> {
        if let Some((_, file)) = self.function.iter().find(|(name, _)| name == function) {
            return std::fs::read(file).map_err(Error::cannot(format!("read {}", file.display())));
        }
        let built_in = function_names(function).find_map(|name| {
            setpoint_builtin::COMPONENTS
                .iter()
                .find(|component| component.name == name)
        });
        let missing = || {
            Error::Failed(format!(
                "the function {function:?} is not built in: give its component with --function NAME=FILE"
            ))
        };
        built_in
            .map(|component| component.bytes.to_vec())
            .ok_or_else(missing)
    }
}

impl Replay {
    pub async fn run(self) -> Result<(), Error> {
        #[derive(Deserialize)]
        struct Saved {
            recording: Recording,
            components: Vec<String>,
        }
        let reading = format!("read {} as a recording", self.file.display());
        let text = std::fs::read(&self.file).map_err(Error::cannot(&reading))?;
        let Saved {
            recording,
            components: encoded,
        } = serde_json::from_slice(&text).map_err(Error::cannot(&reading))?;
        let (sandbox, mut components) = (sandbox()?, Vec::new());
        for text in encoded {
            components.push(
                load(
                    &sandbox,
                    BASE64_STANDARD
                        .decode(text)
                        .map_err(Error::cannot(&reading))?,
                )
                .await?,
            );
        }
        if !recording
            .steps
            .iter()
            .map(|step| step.digest)
            .eq(components.iter().map(|component| component.digest()))
        {
            return Err(Error::cannot(&reading)(
                "its components are not those that its steps name",
            ));
        }
        let explanation = recording
            .replay(components)
            .await
            .map_err(|failure| Error::Failed(plain(&failure.message)))?;
        Ok(show_explanation(&json!(explanation), self.output)?)
    }
}

/// Defaults and checks the composite, and returns the kind that it is a claim of.
fn conform(xr: &mut Manifest, file: &Path) -> Result<Option<String>, Error> {
    let kind = xr.object["kind"].clone();
    let definition = only(file, &format!("Definition of {kind}"), |object| {
        object["spec"]["names"]["kind"] == kind
    })?;
    let spec: DefinitionSpec = typed(&definition, &definition.object["spec"])?;
    let refusal = |origin: &str, errors: Vec<FieldError>| {
        Error::Failed(plain(
            &errors
                .iter()
                .map(|error| format!("{origin}: {error}"))
                .collect::<Vec<_>>()
                .join("\n"),
        ))
    };
    let schema = Schema::compile(&spec.extended_schema(true))
        .map_err(|errors| refusal(&definition.origin, errors))?;
    schema
        .admit(&mut xr.object, None, UnknownFields::Refuse)
        .map_err(|errors| refusal(&xr.origin, errors))?;
    Ok(spec.claim_of)
}

fn only(file: &Path, what: &str, is_it: impl Fn(&Value) -> bool) -> Result<Manifest, Error> {
    let mut found = read_manifests(&[file.into()], false)?;
    found.retain(|manifest| is_it(&manifest.object));
    match found.len() {
        1 => Ok(found.remove(0)),
        count => Err(Error::Failed(plain(&format!(
            "{} must have one {what}, and has {count}",
            file.display()
        )))),
    }
}

fn objects(paths: &[PathBuf]) -> Result<Vec<Value>, Error> {
    let manifests = if paths.is_empty() {
        Vec::new()
    } else {
        read_manifests(paths, true)?
    };
    Ok(manifests
        .into_iter()
        .map(|manifest| manifest.object)
        .collect())
}

fn typed<T: serde::de::DeserializeOwned>(manifest: &Manifest, part: &Value) -> Result<T, Error> {
    serde_path_to_error::deserialize(part)
        .map_err(|error| Error::Failed(plain(&format!("{}: {error}", manifest.origin))))
}

fn sandbox() -> Result<Sandbox, Error> {
    Ok(Sandbox::new(crate::data_dir::compile_cache(), Vec::new())?)
}

async fn load(sandbox: &Sandbox, bytes: Vec<u8>) -> Result<Arc<Component>, Error> {
    Ok(sandbox.load(Digest::of(&bytes), move || Ok(bytes)).await?)
}

fn named_file(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.split_once('=')
        .map(|(name, file)| (name.into(), file.into()))
        .ok_or("expected NAME=FILE")
}
