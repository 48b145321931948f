use cel::IdedExpr;
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, TokenKind};

use super::{Result, invalid};
use crate::error::cut;

const MAX_SOURCE_BYTES: usize = 100_000;
const MAX_BRACKETS: usize = 32;
const MAX_CHAIN: usize = 250;

pub(super) fn parse(source: &str) -> Result<IdedExpr> {
    if source.len() > MAX_SOURCE_BYTES {
        return invalid(format!(
            "an expression may have at most {MAX_SOURCE_BYTES} bytes; split it"
        ));
    }
    if !is_shallow(source) {
        return too_deep();
    }
    let parser = PrattParser::new()
        .enable_optional_syntax(true)
        .enable_variadic_operator_asts(true);
    parser
        .enable_ident_escape_syntax(true)
        .parse(source)
        .or_else(|errors| {
            let first = errors.errors.first().map(|error| {
                format!(
                    " at line {}, column {}: {}",
                    error.pos.0,
                    error.pos.1,
                    cut(&error.msg, 200)
                )
            });
            invalid(format!("syntax error{}", first.unwrap_or_default()))
        })
}

pub(super) fn too_deep<T>() -> Result<T> {
    invalid("the expression is nested too deeply; split it into several")
}

/// An upper bound on the depth of the tree inside one pair of brackets.
#[derive(Default)]
struct Level {
    /// Operators since the last `,`, `:`, `&&` or `||`, and the deepest brackets among them.
    chain: usize,
    inner: usize,
    deepest: usize,
    conditionals: usize,
    /// The depth of the items before the last `,`.
    finished: usize,
}

impl Level {
    fn depth(&self) -> usize {
        self.finished
            .max(self.deepest.max(self.chain + self.inner) + self.conditionals)
    }
}

/// The parser limits brackets, but builds `1+1+...` and `a.b.c...` to any depth, and then clones and drops such trees
/// recursively. So depth is bounded from the tokens, before there is a tree.
fn is_shallow(source: &str) -> bool {
    use TokenKind::*;
    let mut lexer = Lexer::new(source);
    let mut outer = Vec::new();
    let mut level = Level::default();
    for _ in 0..=source.len() {
        match lexer.lex().kind {
            TokEnd => break,
            TokLeftParen | TokLeftBracket | TokLeftBrace => {
                level.chain += 1;
                outer.push(std::mem::take(&mut level));
            }
            TokRightParen | TokRightBracket | TokRightBrace => {
                if let Some(around) = outer.pop() {
                    level = Level {
                        inner: around.inner.max(level.depth() + 3),
                        ..around
                    };
                }
            }
            kind @ (TokComma | TokColon | TokLogicalAnd | TokLogicalOr) => {
                level = match kind {
                    TokComma => Level {
                        finished: level.depth(),
                        ..Level::default()
                    },
                    _ => Level {
                        deepest: level.deepest.max(level.chain + level.inner),
                        chain: 0,
                        inner: 0,
                        ..level
                    },
                };
            }
            TokQuestion => level.conditionals += 1,
            TokWhitespace | TokComment | TokNull | TokFalse | TokTrue | TokReservedWord
            | TokInt | TokUint | TokFloat | TokString | TokBytes | TokIdent => {}
            _ => level.chain += 1,
        }
        if outer.len() > MAX_BRACKETS
            || level.depth()
                + outer
                    .iter()
                    .map(|open| open.chain + open.conditionals)
                    .sum::<usize>()
                > MAX_CHAIN
        {
            return false;
        }
    }
    true
}
