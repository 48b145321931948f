//! A checked expression, with its names resolved.

use super::library::Function;
use crate::pattern::Pattern;

pub(super) enum Op {
    Literal(Literal),
    /// A slot of the stack: the variables, then the loop variables in scope.
    Variable(usize),
    Select {
        operand: Box<Op>,
        field: Field,
        access: Access,
    },
    Index {
        operand: Box<Op>,
        index: Box<Op>,
        access: Access,
    },
    /// `||` if `decisive` is true, else `&&`.
    Logic {
        terms: Vec<Op>,
        decisive: bool,
    },
    Conditional(Box<[Op; 3]>),
    Equal {
        sides: Box<[Op; 2]>,
        negated: bool,
    },
    /// `or` and `orValue`, whose second side is evaluated only if needed.
    Otherwise {
        sides: Box<[Op; 2]>,
        unwraps: bool,
    },
    /// The overloads that the static types left possible.
    Call {
        overloads: Vec<&'static Function>,
        args: Vec<Op>,
    },
    List(Vec<Entry>),
    Map(Vec<(Op, Entry)>),
    Loop(Box<Loop>),
}

pub(super) enum Literal {
    Null,
    Bool(bool),
    Int(i64),
    Uint(u64),
    Double(f64),
    String(String),
    Bytes(Vec<u8>),
    Type(&'static str),
    Pattern(Box<Pattern>),
}

pub(super) struct Field {
    /// As written, which is how a map's key is spelled.
    pub key: String,
    /// Unescaped, which is how an object's property is spelled.
    pub property: String,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    Value,
    /// `a.?b` and `a[?b]`.
    Optional,
    /// `has(a.b)`.
    Presence,
}

pub(super) struct Entry {
    pub value: Op,
    /// `[?a]` and `{?k: a}`: left out if it is none.
    pub optional: bool,
}

pub(super) struct Loop {
    pub fold: Fold,
    pub range: Op,
    /// Binds an index or key and its value, not just an item or key.
    pub pairs: bool,
    pub filter: Option<Op>,
    pub body: Op,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fold {
    All,
    Exists,
    ExistsOne,
    List,
    Map,
    MapEntries,
    SortBy,
    OptMap,
    OptFlatMap,
}
