//! The kinds that the core itself defines, each with its schema derived from its type.

mod access;
mod approval;
mod claims;
mod composite;
mod composition;
mod definition;
mod drain;
mod lease;
mod plugin;
mod policy;
mod secret;
mod webhook;
mod workflow;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use setpoint_structural::structural_schema;

pub use {
    access::*, approval::*, claims::*, composite::*, composition::*, definition::*, drain::*,
    lease::*, plugin::*, policy::*, secret::*, webhook::*, workflow::*,
};

/// The group of the core's kinds and of its built-in packages'.
pub const GROUP: &str = "setpoint";
pub const API_VERSION: &str = "setpoint/v1";
pub const DEFAULT_NAMESPACE: &str = "default";

pub const APPROVALS: &str = "approvals";
pub const COMPOSITION_REVISIONS: &str = "compositionrevisions";
pub const COMPOSITIONS: &str = "compositions";
pub const DEFINITIONS: &str = "definitions";
pub const GLOBAL_APPROVALS: &str = "globalapprovals";
pub const GLOBAL_ROLE_BINDINGS: &str = "globalrolebindings";
pub const GLOBAL_TOKENS: &str = "globaltokens";
pub const GLOBAL_WEBHOOKS: &str = "globalwebhooks";
pub const GUARDS: &str = "guards";
pub const LOG_DRAINS: &str = "logdrains";
pub const NAMESPACES: &str = "namespaces";
pub const PLUGINS: &str = "plugins";
pub const POLICIES: &str = "policies";
pub const ROLE_BINDINGS: &str = "rolebindings";
pub const ROLES: &str = "roles";
pub const RUNS: &str = "runs";
pub const SECRETS: &str = "secrets";
pub const TEMPLATES: &str = "templates";
pub const TOKENS: &str = "tokens";
pub const WEBHOOKS: &str = "webhooks";

/// A tenant. Deleting it deletes everything in it.
#[derive(Debug, Deserialize, JsonSchema)]
pub struct NamespaceSpec {}

/// Names another object, of the kind that the field implies.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
pub struct Reference {
    #[schemars(length(min = 1, max = 253))]
    pub name: String,
}

/// The Definitions of the core's kinds. They are part of the program, and are not stored.
pub fn core_definitions() -> Vec<DefinitionSpec> {
    use Scope::{Cluster, Namespaced};
    let role = [("Role", ".spec.roleRef.name")];
    let token = [
        ("Role", ".spec.role"),
        ("Expires", ".spec.expiresAt"),
        ("Creator", ".spec.createdBy"),
    ];
    let definition = [("Kind", ".spec.names.kind"), ("Scope", ".spec.scope")];
    let composition = [("Kind", ".spec.compositeTypeRef.kind")];
    let revision = [
        ("Composition", ".spec.composition"),
        ("Revision", ".spec.revision"),
    ];
    let plugin = [("Grants", ".spec.grants"), ("Digest", ".spec.digest")];
    let policy = [
        ("Plugin", ".spec.pluginRef.name"),
        ("Mode", ".spec.mode"),
        ("Kinds", ".spec.match.kinds"),
        ("Violations", ".status.violationCount"),
    ];
    let template = [("Description", ".spec.description")];
    let run = [
        ("Template", ".spec.template"),
        ("Phase", ".status.phase"),
        ("Step", ".status.step"),
        ("Caller", ".status.caller"),
    ];
    let approval = [
        ("Phase", ".status.phase"),
        ("Requester", ".spec.requester"),
        ("Summary", ".spec.summary"),
        ("Expires", ".spec.expiresAt"),
    ];
    let webhook = [
        ("URL", ".spec.url"),
        ("Ready", ".status.conditions[?(@.type=='Ready')].status"),
        ("Reason", ".status.conditions[?(@.type=='Ready')].reason"),
    ];
    vec![
        core::<NamespaceSpec>("Namespace", NAMESPACES, &["ns"], Cluster, &[]),
        core::<DefinitionSpec>(
            "Definition",
            DEFINITIONS,
            &["crd", "crds", "xrd"],
            Cluster,
            &definition,
        ),
        core::<CompositionSpec>(
            "Composition",
            COMPOSITIONS,
            &["comp"],
            Cluster,
            &composition,
        ),
        core::<RevisionSpec>(
            "CompositionRevision",
            COMPOSITION_REVISIONS,
            &["comprev"],
            Cluster,
            &revision,
        ),
        core::<PluginSpec>("Plugin", PLUGINS, &[], Cluster, &plugin),
        core::<PolicySpec>("Policy", POLICIES, &[], Cluster, &policy),
        core::<GuardSpec>("Guard", GUARDS, &[], Namespaced, &policy),
        core::<TemplateSpec>("Template", TEMPLATES, &[], Namespaced, &template),
        core::<RunSpec>("Run", RUNS, &[], Namespaced, &run),
        core::<ApprovalSpec>("Approval", APPROVALS, &[], Namespaced, &approval),
        core::<ApprovalSpec>("GlobalApproval", GLOBAL_APPROVALS, &[], Cluster, &approval),
        core::<SecretSpec>("Secret", SECRETS, &[], Namespaced, &[]),
        core::<RoleSpec>("Role", ROLES, &[], Namespaced, &[]),
        core::<BindingSpec>("RoleBinding", ROLE_BINDINGS, &[], Namespaced, &role),
        core::<BindingSpec>(
            "GlobalRoleBinding",
            GLOBAL_ROLE_BINDINGS,
            &[],
            Cluster,
            &role,
        ),
        core::<TokenSpec>("Token", TOKENS, &[], Namespaced, &token),
        core::<TokenSpec>("GlobalToken", GLOBAL_TOKENS, &[], Cluster, &token),
        core::<LogDrainSpec>(
            "LogDrain",
            LOG_DRAINS,
            &["drain", "drains"],
            Namespaced,
            &webhook,
        ),
        core::<WebhookSpec>("Webhook", WEBHOOKS, &[], Namespaced, &webhook),
        core::<GlobalWebhookSpec>("GlobalWebhook", GLOBAL_WEBHOOKS, &[], Cluster, &webhook),
    ]
}

fn core<Spec: JsonSchema>(
    kind: &str,
    plural: &str,
    short_names: &[&str],
    scope: Scope,
    columns: &[(&str, &str)],
) -> DefinitionSpec {
    let mut spec = structural_schema::<Spec>();
    if plural == SECRETS {
        // Keeps a mistyped value out of the error that refuses it.
        spec["writeOnly"] = true.into();
    }
    let mut schema = json!({"type": "object", "description": spec["description"]});
    if spec.get("required").is_some() {
        schema["required"] = json!(["spec"]);
    } else {
        spec["default"] = json!({});
    }
    schema["properties"] = json!({"spec": spec});
    let column =
        |(name, path): &(&str, &str)| json!({"name": name, "type": "string", "jsonPath": path});
    let age = json!({"name": "Age", "type": "date", "jsonPath": ".metadata.creationTimestamp"});
    let columns: Vec<Value> = columns.iter().map(column).chain([age]).collect();
    serde_json::from_value(json!({
        "group": GROUP,
        "names": {"kind": kind, "plural": plural, "shortNames": short_names},
        "scope": scope,
        "versions": [{"name": "v1", "schema": {"openAPIV3Schema": schema}, "additionalPrinterColumns": columns}],
    }))
    .expect("a core kind has a sound Definition")
}

/// The schema of a field that holds any object.
fn any_object(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
    schemars::json_schema!({"type": "object", "x-kubernetes-preserve-unknown-fields": true})
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_core_kind_has_a_structural_schema() {
        for definition in core_definitions() {
            let compiled = setpoint_schema::Schema::compile(&definition.schema());
            assert_eq!(compiled.err(), None, "{}", definition.names.kind);
        }
    }
}
