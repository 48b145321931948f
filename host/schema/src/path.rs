use std::fmt;

use crate::error::cut;

/// Where a walk is. It lives on the stack and becomes text only for an error.
#[derive(Clone, Copy)]
pub(crate) enum Path<'a> {
    Start(&'a str),
    Field(&'a Path<'a>, &'a str),
    Index(&'a Path<'a>, usize),
}

impl<'a> Path<'a> {
    pub const ROOT: Path<'static> = Path::Start("");

    pub fn field(&'a self, name: &'a str) -> Self {
        Path::Field(self, name)
    }

    pub fn index(&'a self, index: usize) -> Self {
        Path::Index(self, index)
    }
}

impl fmt::Display for Path<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Path::Start(at) => f.write_str(at),
            Path::Index(parent, index) => write!(f, "{parent}[{index}]"),
            Path::Field(parent, name) => {
                if !matches!(parent, Path::Start("")) {
                    write!(f, "{parent}.")?;
                }
                // A key is the writer's text, and may end up on a terminal.
                f.write_str(&cut(name, 320).replace(char::is_control, "\u{fffd}"))
            }
        }
    }
}
