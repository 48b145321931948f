//! Go's `fmt.Sprintf` over JSON values, with the marks that it leaves for mistakes.

use serde_json::Value;

/// Go's own limit on a width or a precision is a million. Rust's formatter stops sooner.
const MAX_WIDTH: usize = 10_000;

#[derive(Clone, Copy, Default)]
struct Spec<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    verb: char,
}

pub fn sprintf(format: &str, arguments: &[Value]) -> String {
    let mut out = String::with_capacity(format.len() + 32);
    let (mut rest, mut next, mut reordered) = (format, 0, false);
    while let Some((text, after)) = rest.split_once('%') {
        out += text;
        rest = after;
        let flags = take(&mut rest, |c| "+-# 0".contains(c));
        let mut index = take_index(&mut rest);
        let width = take_number(&mut rest);
        let precision = rest.strip_prefix('.').map(|after| {
            rest = after;
            take_number(&mut rest)
        });
        index = index.or_else(|| take_index(&mut rest));
        let Some(verb) = rest.chars().next() else {
            out += "%!(NOVERB)";
            break;
        };
        rest = &rest[verb.len_utf8()..];
        reordered |= index.is_some();
        match index {
            _ if verb == '%' => out.push('%'),
            Some(index) if !(1..=arguments.len()).contains(&index) => {
                out += &format!("%!{verb}(BADINDEX)");
            }
            None if next == arguments.len() => out += &format!("%!{verb}(MISSING)"),
            _ => {
                next = index.unwrap_or(next + 1);
                let spec = Spec {
                    flags,
                    width,
                    precision,
                    verb,
                };
                spec.write(&arguments[next - 1], &mut out);
            }
        }
    }
    out += rest;
    if !reordered && next < arguments.len() {
        let extra: Vec<_> = arguments[next..].iter().map(with_type).collect();
        out += &format!("%!(EXTRA {})", extra.join(", "));
    }
    out
}

/// What `%v` prints.
pub fn plain(value: &Value) -> String {
    let mut out = String::new();
    Spec {
        verb: 'v',
        ..Spec::default()
    }
    .write(value, &mut out);
    out
}

fn take<'a>(rest: &mut &'a str, wanted: fn(char) -> bool) -> &'a str {
    let (taken, after) = rest.split_at(rest.find(|c| !wanted(c)).unwrap_or(rest.len()));
    *rest = after;
    taken
}

fn take_number(rest: &mut &str) -> usize {
    let digits = take(rest, |c| c.is_ascii_digit());
    digits.parse().unwrap_or(0).min(MAX_WIDTH)
}

fn take_index(rest: &mut &str) -> Option<usize> {
    let (index, after) = rest.strip_prefix('[')?.split_once(']')?;
    *rest = after;
    Some(index.parse().unwrap_or(0))
}

fn with_type(value: &Value) -> String {
    let name = match value {
        Value::Null => return "<nil>".into(),
        Value::Bool(_) => "bool",
        Value::Number(number) if number.is_i64() => "int64",
        Value::Number(_) => "float64",
        Value::String(_) => "string",
        Value::Array(_) => "[]interface {}",
        Value::Object(_) => "map[string]interface {}",
    };
    format!("{name}={}", plain(value))
}

impl Spec<'_> {
    fn write(&self, value: &Value, out: &mut String) {
        let element = |value: &Value, out: &mut String| match value {
            Value::Null => *out += "<nil>",
            _ => self.write(value, out),
        };
        let written = match (value, self.verb) {
            (Value::Array(items), _) => {
                out.push('[');
                for (index, item) in items.iter().enumerate() {
                    out.extend((index > 0).then_some(' '));
                    element(item, out);
                }
                return out.push(']');
            }
            (Value::Object(fields), _) => {
                *out += "map[";
                for (index, (name, value)) in fields.iter().enumerate() {
                    out.extend((index > 0).then_some(' '));
                    self.write(&name.as_str().into(), out);
                    out.push(':');
                    element(value, out);
                }
                return out.push(']');
            }
            (Value::Null, 'v') => Some(self.pad("", "<nil>")),
            (Value::Bool(holds), 'v' | 't') => Some(self.pad("", &holds.to_string())),
            (Value::String(text), _) => self.text(text),
            (Value::Number(number), _) => match number.as_i64() {
                Some(integer) => self.integer(integer),
                None => number.as_f64().and_then(|float| self.float(float)),
            },
            _ => None,
        };
        *out += &written.unwrap_or_else(|| format!("%!{}({})", self.verb, with_type(value)));
    }

    fn text(&self, text: &str) -> Option<String> {
        let end = self
            .precision
            .and_then(|count| text.char_indices().nth(count));
        let text = end.map_or(text, |(end, _)| &text[..end]);
        Some(match self.verb {
            's' | 'v' => self.pad("", text),
            'q' => self.pad("", &quote(text)),
            'x' => self.pad("", &hex::encode(text)),
            'X' => self.pad("", &hex::encode_upper(text)),
            _ => return None,
        })
    }

    fn integer(mut self, integer: i64) -> Option<String> {
        let (size, least) = (integer.unsigned_abs(), self.precision.unwrap_or(0));
        let (prefix, digits) = match self.verb {
            'd' | 'v' => ("", format!("{size:0least$}")),
            'b' => ("0b", format!("{size:0least$b}")),
            'o' => ("0", format!("{size:0least$o}")),
            'x' => ("0x", format!("{size:0least$x}")),
            'X' => ("0X", format!("{size:0least$X}")),
            'c' => {
                let letter = u32::try_from(integer).ok().and_then(char::from_u32);
                return Some(self.pad("", &letter.unwrap_or('\u{fffd}').to_string()));
            }
            _ => return None,
        };
        let prefix = if self.flags.contains('#') { prefix } else { "" };
        let lead = format!("{}{prefix}", self.sign(integer < 0));
        if self.precision.is_some() && !self.flags.contains('-') {
            self.flags = "";
        }
        Some(self.pad(&lead, &digits))
    }

    fn float(&self, float: f64) -> Option<String> {
        let (size, places) = (float.abs(), self.precision.unwrap_or(6));
        let mut digits = match self.verb {
            'f' | 'F' => format!("{size:.places$}"),
            'e' | 'E' => exponent_form(&format!("{size:.places$e}"))?.0,
            'v' | 'g' | 'G' => {
                let significant = places.max(1);
                let rounded: f64 = match self.precision {
                    Some(_) => format!("{size:.*e}", significant - 1).parse().ok()?,
                    None => size,
                };
                let (form, exponent) = exponent_form(&format!("{rounded:e}"))?;
                match (-4..significant as i32).contains(&exponent) {
                    true => rounded.to_string(),
                    false => form,
                }
            }
            _ => return None,
        };
        if self.verb.is_ascii_uppercase() {
            digits.make_ascii_uppercase();
        }
        Some(self.pad(self.sign(float < 0.0), &digits))
    }

    fn sign(&self, negative: bool) -> &'static str {
        match negative {
            true => "-",
            false if self.flags.contains('+') && self.verb != 'v' => "+",
            false if self.flags.contains(' ') => " ",
            false => "",
        }
    }

    fn pad(&self, lead: &str, body: &str) -> String {
        let room = self.width.saturating_sub(lead.len() + body.chars().count());
        if self.flags.contains('-') {
            [lead, body, &" ".repeat(room)].concat()
        } else if self.flags.contains('0') {
            [lead, &"0".repeat(room), body].concat()
        } else {
            [&" ".repeat(room), lead, body].concat()
        }
    }
}

/// Turns Rust's `1.5e3` into Go's `1.5e+03`, and gives the exponent.
fn exponent_form(rusts: &str) -> Option<(String, i32)> {
    let (mantissa, exponent) = rusts.split_once('e')?;
    let exponent: i32 = exponent.parse().ok()?;
    Some((format!("{mantissa}e{exponent:+03}"), exponent))
}

fn quote(text: &str) -> String {
    let mut out = String::from('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' => out.extend(['\\', letter]),
            '\x07'..='\r' => out.extend(['\\', char::from(b"abtnvfr"[letter as usize - 7])]),
            _ if letter.is_ascii_control() => out += &format!("\\x{:02x}", letter as u32),
            _ if letter.is_control() => out += &format!("\\u{:04x}", letter as u32),
            _ => out.push(letter),
        }
    }
    out + "\""
}
