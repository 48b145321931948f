//! Rewrites Go's syntax as the regex crate's. In Go, `\d`, `\w`, `\s` and `\b` are ASCII; a stray `{` is a literal;
//! there are octal escapes and `\Q..\E`; and `[`, `&&`, `--` and `~~` mean nothing special in a class.

type Result<T> = std::result::Result<T, &'static str>;

enum Atom {
    Char(char),
    Class(String),
}

pub(super) fn from_go(source: &str) -> Result<String> {
    let mut translator = Translator {
        rest: source,
        out: String::with_capacity(source.len() * 2),
    };
    translator.run()?;
    Ok(translator.out)
}

struct Translator<'a> {
    rest: &'a str,
    out: String,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        self.rest
            .strip_prefix(prefix)
            .map(|rest| self.rest = rest)
            .is_some()
    }

    fn until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn push(&mut self, atom: Atom) {
        match atom {
            Atom::Class(class) => self.out.push_str(&class),
            Atom::Char(c) => {
                if regex_syntax::is_meta_character(c) {
                    self.out.push('\\');
                }
                self.out.push(c);
            }
        }
    }

    fn run(&mut self) -> Result<()> {
        let mut after_repeat = false;
        while let Some(c) = self.next() {
            let is_repeat = matches!(c, '*' | '+' | '?') || (c == '{' && self.starts_counts()?);
            if is_repeat && after_repeat {
                return Err("a repetition may not follow another");
            }
            after_repeat = is_repeat;
            match c {
                _ if is_repeat => {
                    self.out.push(c);
                    if c == '{'
                        && let Some(counts) = self.until("}")
                    {
                        self.out.extend([counts, "}"]);
                    }
                    if self.eat("?") {
                        self.out.push('?');
                    }
                }
                '\\' => self.escape_outside_class()?,
                '[' => self.class()?,
                '(' => self.group()?,
                ')' | '|' | '.' | '^' | '$' => self.out.push(c),
                _ => self.push(Atom::Char(c)),
            }
        }
        Ok(())
    }

    fn starts_counts(&self) -> Result<bool> {
        let after = self
            .rest
            .trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let counts = &self.rest[..self.rest.len() - after.len()];
        let (min, max) = counts.split_once(',').unwrap_or((counts, ""));
        let padded = |count: &str| count.len() > 1 && count.starts_with('0');
        if !after.starts_with('}')
            || min.is_empty()
            || max.contains(',')
            || padded(min)
            || padded(max)
        {
            return Ok(false);
        }
        let fits =
            |count: &str| count.is_empty() || count.parse().is_ok_and(|count: u32| count <= 1000);
        if fits(min) && fits(max) {
            Ok(true)
        } else {
            Err("a repeat count may be at most 1000")
        }
    }

    /// Nothing reads captures, so no group captures.
    fn group(&mut self) -> Result<()> {
        if ["?=", "?!", "?<=", "?<!"]
            .iter()
            .any(|look| self.rest.starts_with(look))
        {
            return Err("look-ahead and look-behind are not supported");
        }
        if self.eat("?P<") || self.eat("?<") {
            self.until(">").ok_or("a group's name is not closed")?;
        } else if self.eat("?") {
            self.out.push_str("(?");
            loop {
                let c = self
                    .next()
                    .filter(|c| "imsU-:)".contains(*c))
                    .ok_or("the flags are i, m, s and U")?;
                self.out.push(c);
                if matches!(c, ':' | ')') {
                    return Ok(());
                }
            }
        }
        self.out.push_str("(?:");
        Ok(())
    }

    fn escape_outside_class(&mut self) -> Result<()> {
        if self.eat("Q") {
            let quoted = self
                .until("\\E")
                .unwrap_or_else(|| std::mem::take(&mut self.rest));
            regex_syntax::escape_into(quoted, &mut self.out);
            return Ok(());
        }
        let anchors = [
            ("A", r"\A"),
            ("z", r"\z"),
            ("b", r"(?-u:\b)"),
            ("B", r"(?-u:\B)"),
        ];
        let atom = match anchors.iter().find(|(name, _)| self.eat(name)) {
            Some((_, anchor)) => Atom::Class(anchor.to_string()),
            None => self.escape()?,
        };
        self.push(atom);
        Ok(())
    }

    fn escape(&mut self) -> Result<Atom> {
        const BAD: &str = "an escape is not known; back-references are not supported";
        let c = self.next().ok_or("it ends with a backslash")?;
        let class = |members| {
            Atom::Class(format!(
                "[{}{members}]",
                if c.is_uppercase() { "^" } else { "" }
            ))
        };
        let code = |digits: Option<&str>, radix| {
            let code = digits.and_then(|digits| u32::from_str_radix(digits, radix).ok());
            code.and_then(char::from_u32).map(Atom::Char).ok_or(BAD)
        };
        Ok(match c {
            'd' | 'D' => class("0-9"),
            'w' | 'W' => class("0-9A-Za-z_"),
            's' | 'S' => class(r"\t\n\f\r "),
            'p' | 'P' => {
                let name = if self.eat("{") {
                    self.until("}").map(String::from)
                } else {
                    self.next().map(String::from)
                };
                let name = name.ok_or(BAD)?;
                let letter = if (c == 'P') != name.starts_with('^') {
                    'P'
                } else {
                    'p'
                };
                Atom::Class(format!("\\{letter}{{{}}}", name.trim_start_matches('^')))
            }
            'x' if self.eat("{") => code(self.until("}"), 16)?,
            'x' => {
                let (digits, rest) = self.rest.split_at_checked(2).ok_or(BAD)?;
                self.rest = rest;
                code(Some(digits), 16)?
            }
            '0'..='7' => {
                let more = self
                    .rest
                    .bytes()
                    .take(2)
                    .take_while(|digit| matches!(digit, b'0'..=b'7'))
                    .count();
                let (digits, rest) = self.rest.split_at(more);
                self.rest = rest;
                code((c == '0' || more > 0).then_some(&format!("{c}{digits}")), 8)?
            }
            'a' => Atom::Char('\x07'),
            'f' => Atom::Char('\x0c'),
            'n' => Atom::Char('\n'),
            'r' => Atom::Char('\r'),
            't' => Atom::Char('\t'),
            'v' => Atom::Char('\x0b'),
            _ if c.is_ascii() && !c.is_ascii_alphanumeric() => Atom::Char(c),
            _ => return Err(BAD),
        })
    }

    fn class(&mut self) -> Result<()> {
        let open = if self.eat("^") { "[^" } else { "[" };
        self.out.push_str(open);
        loop {
            let low = self.class_member()?;
            let is_range =
                matches!(low, Atom::Char(_)) && !self.rest.starts_with("-]") && self.eat("-");
            self.push(low);
            if is_range {
                let high = self.class_member()?;
                self.out.push('-');
                self.push(high);
            }
            if self.eat("]") {
                self.out.push(']');
                return Ok(());
            }
        }
    }

    fn class_member(&mut self) -> Result<Atom> {
        match self.next().ok_or("a character class is not closed")? {
            '\\' => self.escape(),
            '[' if self
                .rest
                .strip_prefix(':')
                .is_some_and(|rest| rest.contains(":]")) =>
            {
                self.next();
                let name = self.until(":]").unwrap_or_default();
                let known =
                    regex_syntax::ast::ClassAsciiKind::from_name(name.trim_start_matches('^'));
                known
                    .map(|_| Atom::Class(format!("[:{name}:]")))
                    .ok_or("a [:class:] is not known")
            }
            c => Ok(Atom::Char(c)),
        }
    }
}
