use regex::Regex;

use super::signature::*;
use super::{Call, Function, function, method};
use crate::cel::{Result, Val, failure};
use crate::pattern::Pattern;

pub(super) static FUNCTIONS: &[Function] = &[
    function("matches", &[STRING, Sig::Pattern], BOOL, matches),
    method("matches", &[STRING, Sig::Pattern], BOOL, matches),
    method("find", &[STRING, Sig::Pattern], STRING, |c| {
        search(c, |regex, text| {
            Ok(Val::string(
                regex.find(text).map_or("", |found| found.as_str()),
            ))
        })
    }),
    method("findAll", &[STRING, Sig::Pattern], STRINGS, find_all),
    method("findAll", &[STRING, Sig::Pattern, INT], STRINGS, find_all),
];

fn matches<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    search(c, |regex, text| Ok(Val::Bool(regex.is_match(text))))
}

fn find_all<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    search(c, |regex, text| {
        // Finding one match can take a reading of all the rest.
        let piece = |found: regex::Match| {
            c.meter
                .charge(1 + (text.len() - found.end()) / 256)
                .map(|()| Val::string(found.as_str()))
        };
        regex
            .find_iter(text)
            .take(c.limit(2)?)
            .map(piece)
            .collect::<Result<Vec<_>>>()
            .map(Val::list)
    })
}

fn search<'a>(c: Call<'a, '_>, run: impl Fn(&Regex, &str) -> Result<Val<'a>>) -> Result<Val<'a>> {
    let computed;
    let pattern = match &c.args[1] {
        Val::Pattern(literal) => *literal,
        source => {
            // Building a regular expression is far slower than running one.
            c.meter
                .charge(source.bytes().saturating_mul(20).saturating_add(300))?;
            computed = Pattern::parse(source.as_str()?).map_err(failure)?;
            c.meter.charge(computed.weight().saturating_mul(5))?;
            &computed
        }
    };
    let text = c.str(0)?;
    let size = (pattern.source().len() / 4).max(pattern.weight() / 32);
    c.meter.charge((text.len() / 10 + 1).saturating_mul(size))?;
    run(
        pattern
            .regex()
            .ok_or_else(|| failure("the regular expression is too large"))?,
        text,
    )
}
