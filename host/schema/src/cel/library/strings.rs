//! Positions count characters, not bytes.

use super::signature::*;
use super::{Call, Function, count, function, method, printf};
use crate::cel::{Result, Val, failure};

pub(super) static FUNCTIONS: &[Function] = &[
    method("contains", &[STRING, STRING], BOOL, |c| {
        Ok(Val::Bool(c.str(0)?.contains(c.str(1)?)))
    }),
    method("startsWith", &[STRING, STRING], BOOL, |c| {
        Ok(Val::Bool(c.str(0)?.starts_with(c.str(1)?)))
    }),
    method("endsWith", &[STRING, STRING], BOOL, |c| {
        Ok(Val::Bool(c.str(0)?.ends_with(c.str(1)?)))
    }),
    method("charAt", &[STRING, INT], STRING, |c| {
        let text = c.str(0)?;
        Ok(Val::string(
            text[offset(text, c.int(1)?)?..]
                .chars()
                .take(1)
                .collect::<String>(),
        ))
    }),
    method("indexOf", &[STRING, STRING], INT, index_of),
    method("indexOf", &[STRING, STRING, INT], INT, index_of),
    method("lastIndexOf", &[STRING, STRING], INT, last_index_of),
    method("lastIndexOf", &[STRING, STRING, INT], INT, last_index_of),
    method("lowerAscii", &[STRING], STRING, |c| {
        Ok(Val::string(c.str(0)?.to_ascii_lowercase()))
    }),
    method("upperAscii", &[STRING], STRING, |c| {
        Ok(Val::string(c.str(0)?.to_ascii_uppercase()))
    }),
    method("trim", &[STRING], STRING, |c| {
        Ok(Val::string(c.str(0)?.trim()))
    }),
    method("reverse", &[STRING], STRING, |c| {
        Ok(Val::string(c.str(0)?.chars().rev().collect::<String>()))
    }),
    method("replace", &[STRING, STRING, STRING], STRING, replace),
    method("replace", &[STRING, STRING, STRING, INT], STRING, replace),
    method("split", &[STRING, STRING], STRINGS, split),
    method("split", &[STRING, STRING, INT], STRINGS, split),
    method("substring", &[STRING, INT], STRING, substring),
    method("substring", &[STRING, INT, INT], STRING, substring),
    method("join", &[STRINGS], STRING, join),
    method("join", &[STRINGS, STRING], STRING, join),
    method("format", &[STRING, LIST], STRING, |c| {
        printf::format(c.str(0)?, &c.items(1)?, c.meter).map(Val::string)
    }),
    function("strings.quote", &[STRING], STRING, |c| {
        Ok(Val::string(quote(c.str(0)?)))
    }),
];

/// The byte offset of a character's position, which may be just past the end.
fn offset(text: &str, position: i64) -> Result<usize> {
    let mut offsets = text
        .char_indices()
        .map(|(offset, _)| offset)
        .chain([text.len()]);
    let found = usize::try_from(position)
        .ok()
        .and_then(|position| offsets.nth(position));
    found.ok_or_else(|| failure(format!("index out of range: {position}")))
}

fn position<'a>(text: &str, offset: Option<usize>) -> Result<Val<'a>> {
    offset.map_or(Ok(Val::Int(-1)), |offset| {
        count(text[..offset].chars().count())
    })
}

/// Where a search starts, or `None` if that is past the end.
fn search_start(text: &str, position: i64) -> Result<Option<usize>> {
    if position < 0 {
        offset(text, position).map(Some)
    } else {
        Ok(offset(text, position).ok())
    }
}

fn index_of<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let (text, wanted) = (c.str(0)?, c.str(1)?);
    let start = search_start(text, c.optional_int(2)?.unwrap_or(0))?.unwrap_or(text.len());
    position(text, text[start..].find(wanted).map(|found| start + found))
}

fn last_index_of<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let (text, wanted) = (c.str(0)?, c.str(1)?);
    let end = match c
        .optional_int(2)?
        .map(|position| search_start(text, position))
        .transpose()?
    {
        Some(Some(start)) if start < text.len() => text.floor_char_boundary(start + wanted.len()),
        Some(_) if !wanted.is_empty() => 0,
        _ => text.len(),
    };
    position(text, text[..end].rfind(wanted))
}

fn replace<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let (text, from, to, limit) = (c.str(0)?, c.str(1)?, c.str(2)?, c.limit(3)?);
    c.meter.charge_bytes(
        text.matches(from)
            .take(limit)
            .count()
            .saturating_mul(to.len() + 1),
    )?;
    Ok(Val::string(text.replacen(from, to, limit)))
}

fn split<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let (text, separator, limit) = (c.str(0)?, c.str(1)?, c.limit(2)?);
    let piece = |piece: &str| c.meter.charge(1).map(|()| Val::string(piece));
    let pieces: Result<Vec<_>> = if separator.is_empty() {
        let starts = text.char_indices().take(limit).enumerate();
        starts
            .map(|(index, (start, c))| {
                piece(if index + 1 == limit {
                    &text[start..]
                } else {
                    &text[start..start + c.len_utf8()]
                })
            })
            .collect()
    } else {
        text.splitn(limit, separator).map(piece).collect()
    };
    pieces.map(Val::list)
}

fn substring<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let text = c.str(0)?;
    let start = offset(text, c.int(1)?)?;
    let end = c
        .optional_int(2)?
        .map_or(Ok(text.len()), |end| offset(text, end))?;
    text.get(start..end)
        .map(Val::string)
        .ok_or_else(|| failure("invalid substring range: it starts after its end"))
}

fn join<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let separator = c.args.get(1).map_or(Ok(""), Val::as_str)?;
    let items = c.items(0)?;
    let pieces = items.iter().map(|item| {
        c.meter
            .charge_bytes(item.bytes() + separator.len())
            .and(item.as_str())
    });
    Ok(Val::string(
        pieces.collect::<Result<Vec<_>>>()?.join(separator),
    ))
}

pub(super) fn quote(text: &str) -> String {
    let mut quoted = String::from('"');
    for c in text.chars() {
        match "\x07\x08\x0c\n\r\t\x0b\\\"".find(c) {
            Some(index) => quoted.extend(['\\', char::from(b"abfnrtv\\\""[index])]),
            None => quoted.push(c),
        }
    }
    quoted + "\""
}
