use std::path::PathBuf;

use serde_json::Value;

use crate::Error;
use crate::api::{ApiPath, Kind, Kinds, nearest};
use crate::render::{Data, Table, indent, items, text};
use crate::selection::{Place, Target};
use crate::terminal::print;

/// The keywords that limit a value, in the order that they are shown.
const CONSTRAINTS: [&str; 11] = [
    "default",
    "enum",
    "format",
    "pattern",
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "nullable",
];

#[derive(Debug, clap::Args)]
pub struct Explain {
    /// A kind, or a field of one, as in service.spec.source; without it, lists the kinds
    #[arg(value_name = "KIND[.FIELD...]")]
    subject: Option<String>,
    /// Show the fields at every depth, without their descriptions
    #[arg(long, requires = "subject")]
    recursive: bool,
    /// A composite of that kind: shows which step set each field of its children
    name: Option<String>,
    /// Also save the composite's last pass, for `setpoint replay`
    #[arg(long, value_name = "FILE", requires = "name")]
    record: Option<PathBuf>,
    /// Print what the API gives
    #[arg(short, long, value_name = "FORMAT", requires = "subject")]
    output: Option<Data>,
    #[command(flatten)]
    place: Place,
}

impl Explain {
    pub async fn run(self) -> Result<(), Error> {
        let (client, kinds) = self.place.connect().await?;
        let Some(subject) = &self.subject else {
            return print(&list(&kinds));
        };
        if let Some((kind, name)) = self
            .name
            .as_deref()
            .map(|name| (subject.as_str(), name))
            .or(subject.split_once('/'))
        {
            let object = Target::new(kinds.find(kind)?, self.place.namespace(), name).path();
            return super::origins::explain(&client, object, self.record.as_deref(), self.output)
                .await;
        }
        let (kind, path) = locate(&kinds, subject)?;
        let root = client
            .get(&ApiPath::global("schemas").join(&kind.resource))
            .await?;
        let schema = descend(&root, &path)?;
        if let Some(format) = self.output {
            return format.print(schema);
        }
        let mut parts = vec![format!(
            "KIND:      {}\nVERSION:   {}",
            kind.kind, kind.api_version
        )];
        if !path.is_empty() {
            parts[0] += &format!("\nFIELD:     {} <{}>", path.join("."), type_name(schema));
        }
        for (title, body) in [
            ("DESCRIPTION", details(schema)),
            ("FIELDS", fields(schema, self.recursive)),
        ] {
            if !body.is_empty() {
                parts.push(format!("{title}:\n{}", indent(&body)));
            }
        }
        print(&parts.join("\n\n"))
    }
}

fn list(kinds: &Kinds) -> String {
    let mut table = Table::new(&["NAME", "SHORTNAMES", "APIVERSION", "NAMESPACED", "KIND"]);
    for kind in kinds.iter() {
        let Kind {
            plural,
            short_names,
            api_version,
            namespaced,
            kind,
            ..
        } = kind.clone();
        table.push([
            plural,
            short_names.join(","),
            api_version,
            namespaced.to_string(),
            kind,
        ]);
    }
    table.take()
}

/// Groups have dots too, so the longest start that names a kind is the kind.
fn locate<'a>(kinds: &'a Kinds, subject: &'a str) -> Result<(&'a Kind, Vec<&'a str>), Error> {
    let words: Vec<_> = subject.split('.').collect();
    let mut end = words.len();
    loop {
        match kinds.find(&words[..end].join(".")) {
            Err(_) if end > 1 => end -= 1,
            found => return Ok((found?, words[end..].to_vec())),
        }
    }
}

fn descend<'a>(mut schema: &'a Value, path: &[&str]) -> Result<&'a Value, Error> {
    for name in path {
        let properties = &element(schema)["properties"];
        schema = properties.get(name).ok_or_else(|| {
            let names = properties
                .as_object()
                .into_iter()
                .flat_map(|properties| properties.keys());
            let advice = nearest(name, names).map(|near| format!(": did you mean {near:?}?"));
            Error::Failed(format!(
                "there is no field {name:?}{}",
                advice.unwrap_or_default()
            ))
        })?;
    }
    Ok(schema)
}

/// What a list or a map holds, at any depth; else the schema itself.
fn element(schema: &Value) -> &Value {
    let inner = [&schema["items"], &schema["additionalProperties"]]
        .into_iter()
        .find(|inner| inner.is_object());
    inner.map_or(schema, element)
}

fn type_name(schema: &Value) -> String {
    match schema["type"].as_str() {
        _ if schema["x-kubernetes-int-or-string"] == true => "integer|string".into(),
        Some("array") => format!("[]{}", type_name(&schema["items"])),
        _ if schema["additionalProperties"].is_object() => {
            format!("map[string]{}", type_name(&schema["additionalProperties"]))
        }
        Some(name) => name.into(),
        None => "any".into(),
    }
}

fn details(schema: &Value) -> String {
    let description = schema["description"]
        .as_str()
        .map(|text| text.trim().to_owned());
    let constraints = CONSTRAINTS
        .iter()
        .filter_map(|name| Some(format!("{name}: {}", schema.get(name)?)));
    let rules = items(&schema["x-kubernetes-validations"])
        .iter()
        .map(|rule| format!("rule: {}", text(&rule["rule"])));
    description
        .into_iter()
        .chain(constraints)
        .chain(rules)
        .collect::<Vec<_>>()
        .join("\n")
}

fn fields(schema: &Value, recursive: bool) -> String {
    let schema = element(schema);
    let describe = |(name, field): (&String, &Value)| {
        let required = items(&schema["required"])
            .iter()
            .any(|required| required == name);
        let body = if recursive {
            fields(field, true)
        } else {
            details(field)
        };
        let mark = if required { " -required-" } else { "" };
        format!("{name} <{}>{mark}\n{}", type_name(field), indent(&body))
            .trim_end()
            .to_owned()
    };
    let fields: Vec<_> = schema["properties"]
        .as_object()
        .into_iter()
        .flatten()
        .map(describe)
        .collect();
    fields.join(if recursive { "\n" } else { "\n\n" })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_groups_dots_are_not_fields() {
        let kinds = Kinds::sample();
        let (kind, path) = locate(&kinds, "services.a.example.spec.x").unwrap();
        assert_eq!((kind.group(), path), ("a.example", vec!["spec", "x"]));
        assert_eq!(locate(&kinds, "svc.spec").unwrap().1, ["spec"]);
    }

    #[test]
    fn fields_are_found_through_lists() {
        let port = json!({"type": "object", "required": ["port"], "properties": {"port": {"type": "integer", "default": 80}}});
        let schema = json!({"properties": {"ports": {"type": "array", "items": port}}});
        assert_eq!(
            fields(&schema, true),
            "ports <[]object>\n  port <integer> -required-"
        );
        assert_eq!(
            details(descend(&schema, &["ports", "port"]).unwrap()),
            "default: 80"
        );
        assert!(
            descend(&schema, &["prots"])
                .unwrap_err()
                .to_string()
                .contains("\"ports\"")
        );
    }
}
