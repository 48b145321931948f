use std::str::FromStr;

use serde_json::Value;

use super::jsonpath::JsonPath;
use crate::Error;
use crate::terminal::{self, is_control, plain};

/// `-o`, where objects are shown.
#[derive(Debug, Clone)]
pub enum Format {
    Table { wide: bool },
    Name,
    Data(Data),
    Path(JsonPath),
}

/// `-o`, where the API's answer is shown as it is.
#[derive(Debug, Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Data {
    Json,
    Yaml,
}

impl FromStr for Format {
    type Err = &'static str;

    fn from_str(word: &str) -> Result<Self, Self::Err> {
        match word {
            "table" => Ok(Self::Table { wide: false }),
            "wide" => Ok(Self::Table { wide: true }),
            "name" => Ok(Self::Name),
            "json" => Ok(Self::Data(Data::Json)),
            "yaml" => Ok(Self::Data(Data::Yaml)),
            _ => word
                .strip_prefix("jsonpath=")
                .ok_or("use json, yaml, name, wide or jsonpath={PATH}")?
                .strip_prefix('{')
                .and_then(|path| JsonPath::parse(path.strip_suffix('}')?))
                .map(Self::Path)
                .ok_or("give one path in braces, as in jsonpath='{.status.url}'"),
        }
    }
}

impl Data {
    pub fn print(self, value: &Value) -> Result<(), Error> {
        terminal::write(&match self {
            Self::Json => escape_controls(&format!("{value:#}\n")),
            Self::Yaml => yaml(value)?,
        })
    }
}

impl JsonPath {
    pub fn print(&self, value: &Value) -> Result<(), Error> {
        terminal::print(
            &self
                .select(value)
                .into_iter()
                .map(text)
                .collect::<Vec<_>>()
                .join(" "),
        )
    }
}

/// As a YAML stream.
pub fn print_documents(documents: &[Value]) -> Result<(), Error> {
    documents
        .iter()
        .try_for_each(|document| terminal::write(&format!("---\n{}", yaml(document)?)))
}

pub fn json_line(value: &Value) -> String {
    escape_controls(&format!("{value}\n"))
}

/// YAML that loses nothing and holds no control. Where the writer leaves one raw, JSON is YAML too.
pub fn yaml(value: &Value) -> Result<String, Error> {
    let yaml =
        serde_saphyr::to_string(value).map_err(|error| Error::Unreadable(error.to_string()))?;
    Ok(if plain(&yaml) == yaml {
        yaml
    } else {
        json_line(value)
    })
}

/// serde_json escapes only the controls below a space.
fn escape_controls(json: &str) -> String {
    let mut escaped = String::with_capacity(json.len());
    for c in json.chars() {
        if c != '\n' && is_control(c) {
            escaped += &format!("\\u{:04x}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// A string without its quotes, nothing for null, and JSON for the rest.
pub fn text(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// JSON, cut to what fits in a line beside other things.
pub fn brief(value: &Value) -> String {
    let json = value.to_string();
    match json.char_indices().nth(60) {
        Some((end, _)) => format!("{}...", &json[..end]),
        None => json,
    }
}

/// The items of a list; anything else has none.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub fn indent(text: &str) -> String {
    let lines: Vec<_> = text
        .lines()
        .map(|line| format!("  {line}").trim_end().to_owned())
        .collect();
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn output_reads_back_the_same_and_holds_no_control() {
        let long = "word ".repeat(40);
        let texts = [
            "no",
            "0644",
            "1e3",
            "",
            "null",
            "a: b",
            " a\n\nb \n",
            "\x1b[2J",
            "a\u{9b}\x7f\nb",
            "\u{202e}",
            &long,
        ];
        for text in texts {
            let value = json!({"spec": {"text": text, text: [text], "<<": {}}});
            for output in [yaml(&value).unwrap(), json_line(&value)] {
                assert_eq!(plain(&output), output);
                assert_eq!(
                    setpoint_documents::from_yaml(output.as_bytes()).unwrap(),
                    value,
                    "{output}"
                );
            }
        }
    }
}
