//! Semantic versions 2.0.0.

use std::cmp::Ordering;
use std::rc::Rc;

use super::signature::*;
use super::{Call, Function, function, method, overflow};
use crate::cel::types::Simple;
use crate::cel::{Result, Val};

const SEMVER: Sig = Sig::Is(Simple::Semver);

pub(super) static FUNCTIONS: &[Function] = &[
    function("semver", &[STRING], SEMVER, parse),
    function("semver", &[STRING, BOOL], SEMVER, parse),
    function("isSemver", &[STRING], BOOL, |c| {
        Ok(Val::Bool(parse(c).is_ok()))
    }),
    function("isSemver", &[STRING, BOOL], BOOL, |c| {
        Ok(Val::Bool(parse(c).is_ok()))
    }),
    method("major", &[SEMVER], INT, |c| number(c, 0)),
    method("minor", &[SEMVER], INT, |c| number(c, 1)),
    method("patch", &[SEMVER], INT, |c| number(c, 2)),
    method("isLessThan", &[SEMVER, SEMVER], BOOL, |c| {
        Ok(Val::Bool(compared(c)?.is_lt()))
    }),
    method("isGreaterThan", &[SEMVER, SEMVER], BOOL, |c| {
        Ok(Val::Bool(compared(c)?.is_gt()))
    }),
    method("compareTo", &[SEMVER, SEMVER], INT, |c| {
        Ok(Val::Int(compared(c)? as i64))
    }),
];

pub(crate) struct Semver {
    numbers: [u64; 3],
    prerelease: Option<String>,
}

impl Semver {
    /// `lenient` allows a leading `v`, leading zeros, and a missing minor or patch.
    fn parse(text: &str, lenient: bool) -> Option<Semver> {
        let text = text.strip_prefix('v').filter(|_| lenient).unwrap_or(text);
        let ((rest, build), is_word) = (split(text, '+'), |word: &str| {
            !word.is_empty() && word.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'-')
        });
        let (core, prerelease) = split(rest, '-');
        let is_padded = |word: &str| {
            word.len() > 1 && word.starts_with('0') && word.bytes().all(|b| b.is_ascii_digit())
        };
        let parts: Vec<_> = core.splitn(4, '.').collect();
        let is_short = lenient && parts.len() < 3 && build.or(prerelease).is_none();
        let is_valid = (parts.len() == 3 || is_short)
            && build.is_none_or(|build| build.split('.').all(is_word))
            && prerelease.is_none_or(|words| {
                words
                    .split('.')
                    .all(|word| is_word(word) && !is_padded(word))
            });
        let mut numbers = [0; 3];
        for (number, part) in numbers.iter_mut().zip(parts) {
            *number = part.parse().ok().filter(|_| lenient || !is_padded(part))?;
        }
        is_valid.then(|| Semver {
            numbers,
            prerelease: prerelease.map(String::from),
        })
    }

    pub fn compare(&self, other: &Semver) -> Ordering {
        // `Ok` sorts before `Err`, as numbers do before words.
        fn words(prerelease: &str) -> impl Iterator<Item = std::result::Result<u64, &str>> {
            prerelease
                .split('.')
                .map(|word| word.parse().map_err(|_| word))
        }
        self.numbers
            .cmp(&other.numbers)
            .then_with(|| match (&self.prerelease, &other.prerelease) {
                (Some(a), Some(b)) => words(a).cmp(words(b)),
                (a, b) => a.is_none().cmp(&b.is_none()),
            })
    }

    pub fn bytes(&self) -> usize {
        self.prerelease.as_ref().map_or(0, String::len)
    }
}

fn split(text: &str, separator: char) -> (&str, Option<&str>) {
    text.split_once(separator)
        .map_or((text, None), |(head, tail)| (head, Some(tail)))
}

fn parse<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let lenient = matches!(c.args.get(1), Some(Val::Bool(true)));
    Ok(Val::Semver(Rc::new(c.parsed(
        0,
        |text| Semver::parse(text, lenient),
        "a semantic version like 1.2.3",
    )?)))
}

fn version<'c>(c: Call<'_, 'c>, index: usize) -> Result<&'c Semver> {
    match &c.args[index] {
        Val::Semver(version) => Ok(version),
        other => other.is_not("a semantic version"),
    }
}

fn number<'a>(c: Call<'a, '_>, index: usize) -> Result<Val<'a>> {
    version(c, 0)?.numbers[index]
        .try_into()
        .map(Val::Int)
        .map_err(|_| overflow())
}

fn compared(c: Call) -> Result<Ordering> {
    Ok(version(c, 0)?.compare(version(c, 1)?))
}
