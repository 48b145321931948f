//! `format.dns1123Label().validate(name)`: none if it is valid, else a list of reasons.

use super::signature::*;
use super::{Call, Function, function, method};
use crate::cel::types::Simple;
use crate::cel::{Result, Val};
use crate::format::Format;
use crate::text::names::{self, DNS_LABEL, DNS_SUBDOMAIN};

const FORMAT: Sig = Sig::Is(Simple::Format);
const DNS1035_LABEL: &str =
    "a DNS label that starts with a letter: at most 63 lower-case letters, digits and '-'";

pub(crate) struct NamedFormat {
    pub name: &'static str,
    admits: fn(&str) -> bool,
    described: &'static str,
}

/// Each format is both an entry for `format.named()` and a function of its own.
macro_rules! formats {
    ($($name:literal => $admits:expr, $described:expr;)*) => {
        static FORMATS: &[NamedFormat] = &[$(NamedFormat { name: $name, admits: $admits, described: $described },)*];

        pub(super) static FUNCTIONS: &[Function] = &[
            function("format.named", &[STRING], Sig::Optional(&FORMAT), |c| Ok(Val::optional(named(c.str(0)?)))),
            method("validate", &[FORMAT, STRING], Sig::Optional(&STRINGS), validate),
            $(function(concat!("format.", $name), &[], FORMAT, |_| Ok(named($name).unwrap_or(Val::Null))),)*
        ];
    };
}

formats! {
    "dns1123Label" => names::is_dns_label, DNS_LABEL;
    "dns1123Subdomain" => names::is_dns_subdomain, DNS_SUBDOMAIN;
    "dns1035Label" => names::is_dns1035_label, DNS1035_LABEL;
    "dns1123LabelPrefix" => |text| names::is_dns_label(&completed(text)), DNS_LABEL;
    "dns1123SubdomainPrefix" => |text| names::is_dns_subdomain(&completed(text)), DNS_SUBDOMAIN;
    "dns1035LabelPrefix" => |text| names::is_dns1035_label(&completed(text)), DNS1035_LABEL;
    "qualifiedName" => names::is_qualified_name, names::QUALIFIED_NAME;
    "labelValue" => names::is_label_value, names::LABEL_VALUE;
    "uri" => |text| Format::Uri.admits(text), Format::Uri.described();
    "uuid" => |text| Format::Uuid(None).admits(text), Format::Uuid(None).described();
    "byte" => |text| Format::Byte.admits(text), Format::Byte.described();
    "date" => |text| Format::Date.admits(text), Format::Date.described();
    "datetime" => |text| Format::DateTime.admits(text), Format::DateTime.described();
}

fn named<'a>(name: &str) -> Option<Val<'a>> {
    FORMATS
        .iter()
        .find(|format| format.name == name)
        .map(Val::Format)
}

/// A prefix may end with a dash, since more will follow it.
fn completed(prefix: &str) -> String {
    prefix
        .strip_suffix('-')
        .filter(|rest| !rest.is_empty())
        .map_or(prefix.into(), |rest| format!("{rest}a"))
}

fn validate<'a>(c: Call<'a, '_>) -> Result<Val<'a>> {
    let Val::Format(format) = c.args[0] else {
        return c.args[0].is_not("a format");
    };
    let reasons = || Val::list([Val::string(format!("must be {}", format.described))]);
    Ok(Val::optional((!(format.admits)(c.str(1)?)).then(reasons)))
}
