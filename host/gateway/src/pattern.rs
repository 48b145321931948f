//! Path patterns. Any text is one, and matching never backtracks.
//!
//! `:name` is one segment. `*` is any text within a segment, or at the pattern's end all that is left.
//! `**` is one or more segments.

pub(crate) struct Pattern {
    segments: Vec<Segment>,
    has_depth: bool,
}

enum Segment {
    Literal(String),
    Named(String),
    /// What is before and after its star.
    Starred(String, String),
    Deep,
}

#[derive(Default)]
pub(crate) struct Captures<'a> {
    /// What the last `*` matched.
    pub star: &'a str,
    pub named: Vec<(&'a str, &'a str)>,
}

impl Pattern {
    pub fn new(text: &str) -> Self {
        let mut has_depth = false;
        let segments = text.split('/').map(|part| match part.split_once('*') {
            _ if part == "**" && !std::mem::replace(&mut has_depth, true) => Segment::Deep,
            Some((before, after)) => Segment::Starred(before.into(), after.into()),
            None if part.len() > 1 && part.starts_with(':') => Segment::Named(part.into()),
            None => Segment::Literal(part.into()),
        });
        let segments = segments.collect();
        Self {
            segments,
            has_depth,
        }
    }

    pub fn captures<'a>(&'a self, path: &'a str) -> Option<Captures<'a>> {
        let (mut captures, mut rest) = (Captures::default(), Some(path));
        for (index, segment) in self.segments.iter().enumerate() {
            let (left, after) = (rest?, self.segments.len() - 1 - index);
            let end = match segment {
                Segment::Deep if after > 0 => Some(left.rmatch_indices('/').nth(after - 1)?.0),
                Segment::Deep => None,
                Segment::Starred(_, suffix)
                    if after == 0 && suffix.is_empty() && !self.has_depth =>
                {
                    None
                }
                _ => left.find('/'),
            };
            let part = end.map_or(left, |end| &left[..end]);
            rest = end.map(|end| &left[end + 1..]);
            match segment {
                Segment::Literal(text) if part == text => {}
                Segment::Named(name) if !part.is_empty() => captures.named.push((name, part)),
                Segment::Starred(prefix, suffix) => {
                    captures.star = part.strip_prefix(&**prefix)?.strip_suffix(&**suffix)?;
                }
                Segment::Deep => {}
                Segment::Literal(_) | Segment::Named(_) => return None,
            }
        }
        rest.is_none().then_some(captures)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_crosses_slashes_only_at_the_end() {
        for (pattern, path, star) in [
            ("/", "/", Some("")),
            ("/a", "/a/", None),
            ("/a/", "/a", None),
            ("/*", "/", Some("")),
            ("/*", "/a/b.css", Some("a/b.css")),
            ("/blog/*", "/blog", None),
            ("/blog*", "/blog/a", Some("/a")),
            ("/*.css", "/a.css", Some("a")),
            ("/*.css", "/a/b.css", None),
            ("/**/*.css", "/a.css", None),
            ("/**/*.css", "/a/b/c.css", Some("c")),
            ("/**/*", "/a", None),
            ("/a/**", "/a/b/c", Some("")),
            ("/:id/x", "//x", None),
            ("/:id/x", "/7/x", Some("")),
            ("/a*a", "/a", None),
        ] {
            let compiled = Pattern::new(pattern);
            let found = compiled.captures(path).map(|captures| captures.star);
            assert_eq!(found, star, "{pattern} on {path}");
        }
    }
}
