//! One kind, ready for use.

use std::sync::{Arc, OnceLock};

use setpoint_model::kinds::{DefinitionSpec, Scale, Scope, Version};
use setpoint_model::{FieldError, ObjectKey, Revision};
use setpoint_schema::Schema;

use super::scales::Scales;
use crate::Error;

pub struct Kind {
    pub resource: Arc<str>,
    pub definition: DefinitionSpec,
    /// The version of a write that names none.
    pub api_version: String,
    /// The stored Definition. A core kind has none.
    pub(crate) source: Option<(ObjectKey, Revision)>,
    /// Compiled at first use, so that many Definitions do not slow a start.
    /// The second is with a composite's fields.
    schemas: [OnceLock<Result<Schema, Vec<FieldError>>>; 2],
    scale: OnceLock<Option<Scale>>,
    scales: OnceLock<Result<Scales, FieldError>>,
}

impl Kind {
    pub(crate) fn new(definition: DefinitionSpec, source: Option<(ObjectKey, Revision)>) -> Self {
        Self {
            resource: definition.resource().into(),
            api_version: format!("{}/{}", definition.group, definition.preferred().name),
            definition,
            source,
            schemas: Default::default(),
            scale: OnceLock::new(),
            scales: OnceLock::new(),
        }
    }

    pub fn name(&self) -> &str {
        &self.definition.names.kind
    }

    pub fn is(&self, resource: &str) -> bool {
        *self.resource == *resource
    }

    pub fn is_namespaced(&self) -> bool {
        self.definition.scope == Scope::Namespaced
    }

    /// Whether a child whose annotation `setpoint/standalone` has this value is not to be owned.
    pub(crate) fn lets_stand_alone(&self, asked: Option<&str>) -> bool {
        self.definition.standalone && asked == Some("true")
    }

    pub fn is_record(&self) -> bool {
        self.definition.record_of.is_some()
    }

    pub(crate) fn revision(&self) -> Option<Revision> {
        self.source.as_ref().map(|(_, revision)| *revision)
    }

    pub fn api_versions(&self) -> Vec<String> {
        let group = &self.definition.group;
        self.definition
            .served()
            .map(|version| format!("{group}/{}", version.name))
            .collect()
    }

    /// The served version that `GROUP/VERSION` names.
    pub fn version(&self, api_version: &str) -> Option<&Version> {
        let name = api_version
            .strip_prefix(&self.definition.group)?
            .strip_prefix('/')?;
        self.definition
            .served()
            .find(|version| version.name == name)
    }

    pub(crate) fn schema(&self, is_composite: bool) -> Result<&Schema, Error> {
        let compiled = self.schemas[usize::from(is_composite)]
            .get_or_init(|| Schema::compile(&self.definition.extended_schema(is_composite)));
        compiled.as_ref().map_err(|errors| {
            Error::Internal(format!(
                "the Definition of {} needs mending: {}",
                self.resource,
                Error::from(errors.clone())
            ))
        })
    }

    /// None for a kind whose objects claim nothing.
    pub(crate) fn scales(&self) -> Result<Option<&Scales>, Error> {
        let Some(rules) = &self.definition.claims else {
            return Ok(None);
        };
        let compiled = self.scales.get_or_init(|| Scales::compile(rules)).as_ref();
        compiled
            .map(Some)
            .map_err(|fault| vec![fault.clone()].into())
    }

    /// Where the count of replicas is, if the kind has one.
    pub fn scale(&self) -> Option<&Scale> {
        let find = || {
            let declared = self
                .definition
                .preferred()
                .subresources
                .as_ref()
                .and_then(|all| all.scale.clone());
            declared.or_else(|| {
                self.definition
                    .schema()
                    .pointer("/properties/spec/properties/replicas")
                    .map(|_| Scale {
                        spec_replicas_path: ".spec.replicas".into(),
                        status_replicas_path: Some(".status.replicas".into()),
                        label_selector_path: None,
                    })
            })
        };
        self.scale.get_or_init(find).as_ref()
    }

    /// How messages name an object of this kind.
    pub fn describe(&self, key: &ObjectKey) -> String {
        format!("{} {:?}", self.name(), key.name())
    }
}
