//! One address of RFC 5322: `a@b`, `Name <a@b>` or `a@b (Name)`.

pub(crate) fn is_address(text: &str) -> bool {
    let mut text = text.trim_matches([' ', '\t']);
    if let Some((address, _comment)) = text.strip_suffix(')').and_then(|rest| rest.split_once('('))
    {
        text = address.trim_end();
    }
    match text
        .strip_suffix('>')
        .and_then(|rest| rest.rsplit_once('<'))
    {
        Some((name, address)) => is_phrase(name) && is_bare_address(address),
        None => is_bare_address(text),
    }
}

fn is_atom_char(c: char) -> bool {
    !c.is_ascii() || (c.is_ascii_graphic() && !"()<>[]:;@\\,\".".contains(c))
}

fn is_dot_atom(text: &str) -> bool {
    text.split('.')
        .all(|atom| !atom.is_empty() && atom.chars().all(is_atom_char))
}

/// What follows the quoted string that `text` starts with.
fn after_quoted(text: &str) -> Option<&str> {
    let mut chars = text.strip_prefix('"')?.chars();
    loop {
        match chars.next()? {
            '"' => return Some(chars.as_str()),
            '\\' => drop(chars.next()?),
            c if c.is_ascii_control() && c != '\t' => return None,
            _ => {}
        }
    }
}

fn is_phrase(mut text: &str) -> bool {
    loop {
        text = text.trim_start_matches(|c| is_atom_char(c) || " \t.()".contains(c));
        match after_quoted(text) {
            Some(rest) => text = rest,
            None => return text.is_empty(),
        }
    }
}

fn is_bare_address(text: &str) -> bool {
    text.rsplit_once('@').is_some_and(|(local, domain)| {
        let literal = domain
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'));
        (is_dot_atom(local) || (local.len() > 2 && after_quoted(local) == Some("")))
            && (is_dot_atom(domain)
                || literal.is_some_and(|ip| ip.parse::<std::net::IpAddr>().is_ok()))
    })
}
