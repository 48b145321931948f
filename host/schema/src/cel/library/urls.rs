use std::collections::BTreeMap;
use std::rc::Rc;

use super::signature::*;
use super::{Call, Function, function, method};
use crate::cel::collections::{Key, Map};
use crate::cel::types::Simple;
use crate::cel::{Result, Val};
use crate::text::url::Url;

const URL: Sig = Sig::Is(Simple::Url);

pub(super) static FUNCTIONS: &[Function] = &[
    function("url", &[STRING], URL, |c| {
        Ok(Val::Url(Rc::new(c.parsed(
            0,
            Url::parse,
            "an absolute URL or path",
        )?)))
    }),
    function("isURL", &[STRING], BOOL, |c| {
        Ok(Val::Bool(Url::parse_request(c.str(0)?).is_some()))
    }),
    method("getScheme", &[URL], STRING, |c| {
        Ok(Val::string(url(c)?.scheme.as_str()))
    }),
    method("getHost", &[URL], STRING, |c| {
        Ok(Val::string(url(c)?.host.as_str()))
    }),
    method("getHostname", &[URL], STRING, |c| {
        Ok(Val::string(url(c)?.hostname_and_port().0))
    }),
    method("getPort", &[URL], STRING, |c| {
        Ok(Val::string(url(c)?.hostname_and_port().1))
    }),
    method("getEscapedPath", &[URL], STRING, |c| {
        Ok(Val::string(url(c)?.escaped_path()))
    }),
    method("getQuery", &[URL], Sig::Map(&STRING, &STRINGS), query),
];

fn url<'c>(c: Call<'_, 'c>) -> Result<&'c Url> {
    match &c.args[0] {
        Val::Url(url) => Ok(url),
        other => other.is_not("a URL"),
    }
}

fn query<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let mut values = BTreeMap::<_, Vec<_>>::new();
    for (key, value) in url(c)?.query_pairs() {
        c.meter.charge(4)?;
        values
            .entry(Key::new(Val::string(key), c.meter)?)
            .or_default()
            .push(Val::string(value));
    }
    Ok(Val::Map(Map::Built(Rc::new(
        values
            .into_iter()
            .map(|(key, values)| (key, Val::list(values)))
            .collect(),
    ))))
}
