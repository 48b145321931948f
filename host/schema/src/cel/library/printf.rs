//! `'%s has %d'.format([name, count])`.

use super::conversions::{text_of, with_signed_exponent};
use super::strings::quote;
use crate::cel::{Meter, Result, Val, failure};
use crate::text::time::split_digits;

const MAX_PRECISION: usize = 100;

pub(super) fn format(template: &str, args: &[Val], meter: &Meter) -> Result<String> {
    let (mut out, mut rest, mut args) = (String::new(), template, args.iter());
    while let Some((plain, clause)) = rest.split_once('%') {
        out.push_str(plain);
        if let Some(after) = clause.strip_prefix('%') {
            out.push('%');
            rest = after;
            continue;
        }
        let (digits, clause) = clause.strip_prefix('.').map_or(("6", clause), split_digits);
        let precision = digits
            .parse()
            .ok()
            .filter(|precision| *precision <= MAX_PRECISION);
        let precision = precision
            .ok_or_else(|| failure(format!("a precision must be from 0 to {MAX_PRECISION}")))?;
        let mut chars = clause.chars();
        let verb = chars
            .next()
            .ok_or_else(|| failure("the format ends in the middle of a clause"))?;
        let arg = args
            .next()
            .ok_or_else(|| failure("the format has more clauses than arguments"))?;
        let piece = convert(verb, precision, arg, meter)?;
        meter.charge(1 + piece.len() / 10)?;
        out.push_str(&piece);
        rest = chars.as_str();
    }
    Ok(out + rest)
}

fn convert(verb: char, precision: usize, arg: &Val, meter: &Meter) -> Result<String> {
    let (sign, whole) = match *arg {
        Val::Int(number) => (
            if number < 0 { "-" } else { "" },
            Some(number.unsigned_abs()),
        ),
        Val::Uint(number) => ("", Some(number)),
        _ => ("", None),
    };
    let hex = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(match (verb, whole, arg) {
        ('s', ..) => display(arg, false, meter)?,
        ('X', ..) => convert('x', precision, arg, meter)?.to_ascii_uppercase(),
        ('d', Some(whole), _) => format!("{sign}{whole}"),
        ('b', Some(whole), _) => format!("{sign}{whole:b}"),
        ('o', Some(whole), _) => format!("{sign}{whole:o}"),
        ('x', Some(whole), _) => format!("{sign}{whole:x}"),
        ('b', _, Val::Bool(flag)) => u8::from(*flag).to_string(),
        ('x', _, Val::String(text)) => hex(text.as_bytes()),
        ('x', _, Val::Bytes(bytes)) => hex(bytes),
        ('f', _, Val::Double(number)) => format!("{number:.precision$}"),
        ('e', _, Val::Double(number)) => with_signed_exponent(&format!("{number:.precision$e}")),
        _ => {
            return Err(failure(format!(
                "the clause %{} cannot format {}",
                verb.escape_debug(),
                arg.type_name()
            )));
        }
    })
}

/// Inside a list or map, a value is written as its literal.
fn display(value: &Val, inside: bool, meter: &Meter) -> Result<String> {
    let text = match value {
        Val::List(list) => {
            let items = list.iter(meter).map(|item| display(&item?, true, meter));
            format!("[{}]", items.collect::<Result<Vec<_>>>()?.join(", "))
        }
        Val::Map(map) => {
            let entry = |(key, value)| {
                Ok(format!(
                    "{}:{}",
                    display(&key, true, meter)?,
                    display(&value, true, meter)?
                ))
            };
            let mut entries = map
                .iter(meter)
                .map(|pair| entry(pair?))
                .collect::<Result<Vec<_>>>()?;
            entries.sort();
            format!("{{{}}}", entries.join(", "))
        }
        Val::String(text) if inside => quote(text),
        Val::Bytes(_) if inside => format!("b{}", quote(&text_of(value)?)),
        Val::Double(number) if inside => format!("{number:.6}"),
        Val::Timestamp(_) if inside => format!("timestamp(\"{}\")", text_of(value)?),
        Val::Duration(_) if inside => format!("duration(\"{}\")", text_of(value)?),
        _ => text_of(value)?,
    };
    meter.charge_bytes(text.len()).map(|()| text)
}
