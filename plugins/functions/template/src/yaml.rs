//! Builds documents from a YAML parser's events. Only those say whether a slot stood alone and unquoted.

use granit_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::{Map, Value};

use crate::slots::Slots;

const MAX_DEPTH: usize = 64;

pub struct Fault {
    /// In the YAML text, from 1.
    pub line: usize,
    pub cause: String,
}

/// Empty documents are left out.
pub fn documents(text: &str, slots: &Slots) -> Result<Vec<Value>, Fault> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        slots,
        anchors: Vec::new(),
        line: 1,
    };
    reader.documents().map_err(|cause| Fault {
        line: reader.line,
        cause,
    })
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    slots: &'a Slots,
    anchors: Vec<(usize, Value)>,
    line: usize,
}

impl<'a> Reader<'a> {
    fn documents(&mut self) -> Result<Vec<Value>, String> {
        let mut documents = Vec::new();
        loop {
            match self.next()? {
                Event::StreamEnd { .. } => return Ok(documents),
                event => documents.extend(Some(self.node(event, 0)?).filter(|one| !one.is_null())),
            }
        }
    }

    /// The next event that starts or ends a node, or ends the text.
    fn next(&mut self) -> Result<Event<'a>, String> {
        loop {
            let (event, span) = (self.parser.next_event().ok_or("the YAML ends too soon")?)
                .map_err(|error| {
                    self.line = error.marker().line();
                    format!("not valid YAML: {}", error.info())
                })?;
            self.line = span.start.line();
            let is_end = matches!(
                event,
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } | Event::StreamEnd { .. }
            );
            if is_end || event.is_node() || event.is_alias() {
                return Ok(event);
            }
        }
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Value, String> {
        if depth > MAX_DEPTH {
            return Err(format!("the YAML nests deeper than {MAX_DEPTH} levels"));
        }
        let is_text = event.tag().map(|tag| tag.is_yaml_core_schema_tag("str"));
        let value = match &event {
            _ if is_text == Some(false) => return Err("the only YAML tag here is !!str".into()),
            Event::Scalar { value, style, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. }) && is_text.is_none();
                match is_plain.then(|| self.slots.whole(value).or_else(|| typed(value))) {
                    Some(Some(value)) => value,
                    _ => self.slots.fill(value)?.into(),
                }
            }
            Event::SequenceStart { .. } => self.list(depth + 1)?.into(),
            Event::MappingStart { .. } => self.map(depth + 1)?.into(),
            _ => {
                let found = self
                    .anchors
                    .iter()
                    .rfind(|(id, _)| Some(*id) == event.alias_id());
                return Ok(found.ok_or("this alias has no anchor before it")?.1.clone());
            }
        };
        if let Some(id) = event.anchor_id() {
            self.anchors.push((id, value.clone()));
        }
        Ok(value)
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, String> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd { .. } => return Ok(items),
                event => items.push(self.node(event, depth)?),
            }
        }
    }

    fn map(&mut self, depth: usize) -> Result<Map<String, Value>, String> {
        let (mut fields, mut merged) = (Map::new(), Vec::new());
        loop {
            let key = match self.next()? {
                Event::MappingEnd { .. } => break,
                event => match event.scalar().ok_or("a key must be text")? {
                    ("<<", ScalarStyle::Plain { .. }) => None,
                    (key, _) => Some(self.slots.fill(key)?),
                },
            };
            if let Some(key) = key.as_ref().filter(|key| fields.contains_key(*key)) {
                return Err(format!("the key {key:?} is there twice"));
            }
            let event = self.next()?;
            match (key, self.node(event, depth)?) {
                (Some(key), value) => drop(fields.insert(key, value)),
                (None, Value::Array(maps)) => merged.extend(maps),
                (None, map) => merged.push(map),
            }
        }
        for map in merged {
            let Value::Object(map) = map else {
                return Err("<< takes a map, or a list of maps".into());
            };
            for (key, value) in map {
                fields.entry(key).or_insert(value);
            }
        }
        Ok(fields)
    }
}

/// An unquoted scalar that is not text. `0644` is octal, as it is in a manifest.
fn typed(text: &str) -> Option<Value> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => return Some(Value::Null),
        "true" | "True" | "TRUE" => return Some(true.into()),
        "false" | "False" | "FALSE" => return Some(false.into()),
        _ if !text.starts_with(|c: char| c.is_ascii_digit() || "+-.".contains(c)) => return None,
        _ => {}
    }
    let mut radixes = [("0x", 16), ("0o", 8), ("0", 8), ("", 10)].into_iter();
    let integer = radixes.find_map(|(prefix, radix)| {
        let digits = text.strip_prefix(prefix)?;
        let is_signed_inside = !prefix.is_empty() && digits.starts_with(['+', '-']);
        i64::from_str_radix(digits, radix)
            .ok()
            .filter(|_| !is_signed_inside)
    });
    let float = || text.parse::<f64>().ok().filter(|float| float.is_finite());
    integer
        .map(Value::from)
        .or_else(|| float().map(Value::from))
}
