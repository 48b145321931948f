//! The `string` transform.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use setpoint_sdk::prelude::*;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha512};

use super::{regex, type_name, whole_numbers};
use crate::input::given;
use crate::printf::{plain, sprintf};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Text {
    r#type: TextType,
    /// A format of Go's `fmt`, such as `%s-db`.
    fmt: Option<String>,
    convert: Option<Conversion>,
    trim: Option<String>,
    regexp: Option<Extract>,
    join: Option<Join>,
    replace: Option<Replace>,
}

#[derive(Default, Deserialize, JsonSchema)]
enum TextType {
    #[default]
    Format,
    Convert,
    TrimPrefix,
    TrimSuffix,
    Regexp,
    Join,
    Replace,
}

#[derive(Deserialize, JsonSchema)]
enum Conversion {
    ToUpper,
    ToLower,
    ToJson,
    ToBase64,
    FromBase64,
    ToSha1,
    ToSha256,
    ToSha512,
    ToAdler32,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Extract {
    r#match: String,
    /// By default, the whole match.
    group: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Join {
    separator: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Replace {
    #[schemars(length(min = 1))]
    search: String,
    replace: String,
}

impl Text {
    pub fn apply(&self, input: Value) -> Result<String, String> {
        Ok(match self.r#type {
            TextType::Format => sprintf(given(&self.fmt, "fmt")?, &[input]),
            TextType::Convert => given(&self.convert, "convert")?.apply(input)?,
            TextType::TrimPrefix => {
                let (text, trim) = (plain(&input), given(&self.trim, "trim")?);
                text.strip_prefix(trim).unwrap_or(&text).into()
            }
            TextType::TrimSuffix => {
                let (text, trim) = (plain(&input), given(&self.trim, "trim")?);
                text.strip_suffix(trim).unwrap_or(&text).into()
            }
            TextType::Regexp => given(&self.regexp, "regexp")?.apply(&plain(&input))?,
            TextType::Join => {
                let items = input.as_array();
                let items = items
                    .ok_or_else(|| format!("it needs a list, and got {}", type_name(&input)))?;
                let items: Vec<_> = items.iter().map(plain).collect();
                items.join(&given(&self.join, "join")?.separator)
            }
            TextType::Replace => {
                let Replace { search, replace } = given(&self.replace, "replace")?;
                plain(&input).replace(search, replace)
            }
        })
    }
}

impl Extract {
    fn apply(&self, text: &str) -> Result<String, String> {
        let (pattern, group) = (&self.r#match, self.group.unwrap_or(0));
        match regex(pattern)?.captures(text) {
            None => Err(format!("{pattern:?} does not match")),
            Some(groups) if group >= groups.len() => {
                Err(format!("{pattern:?} has no group {group}"))
            }
            Some(groups) => Ok(groups.get(group).map_or("", |found| found.as_str()).into()),
        }
    }
}

impl Conversion {
    fn apply(&self, input: Value) -> Result<String, String> {
        let hashed = |input| match input {
            Value::String(text) => text,
            other => go_json(other),
        };
        Ok(match self {
            Self::ToUpper => plain(&input).to_uppercase(),
            Self::ToLower => plain(&input).to_lowercase(),
            Self::ToJson => go_json(input),
            Self::ToBase64 => STANDARD.encode(plain(&input)),
            Self::FromBase64 => {
                let bytes = STANDARD.decode(plain(&input).replace(['\r', '\n'], ""));
                String::from_utf8_lossy(&bytes.map_err(|_| "the text is not base64")?).into()
            }
            Self::ToSha1 => hex::encode(Sha1::digest(hashed(input))),
            Self::ToSha256 => hex::encode(Sha256::digest(hashed(input))),
            Self::ToSha512 => hex::encode(Sha512::digest(hashed(input))),
            Self::ToAdler32 => adler2::adler32_slice(hashed(input).as_bytes()).to_string(),
        })
    }
}

/// The bytes that Go writes, so that a name made from a hash is the same here.
fn go_json(mut value: Value) -> String {
    whole_numbers(&mut value);
    let mut out = String::new();
    for letter in value.to_string().chars() {
        match letter {
            '<' | '>' | '&' | '\u{2028}' | '\u{2029}' => {
                out += &format!("\\u{:04x}", letter as u32)
            }
            _ => out.push(letter),
        }
    }
    out
}
