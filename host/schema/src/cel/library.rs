//! Every function and operator, as a table of overloads that both the checker and the evaluator read.

mod conversions;
mod formats;
mod lists;
mod network;
mod operators;
mod optionals;
mod printf;
mod quantity;
mod regex;
mod semver;
mod signature;
mod strings;
mod times;
mod urls;

pub(super) use conversions::text_of;
pub(crate) use formats::NamedFormat;
pub(crate) use network::Cidr;
pub(crate) use quantity::Quantity;
pub(crate) use semver::Semver;
pub(super) use signature::Sig;

use super::collections::List;
use super::{CelError, Meter, Result, Val, failure};
use crate::error::{listed, shortened};

pub(super) const MAX_ARGS: usize = 4;

type Run = for<'a, 'c> fn(Call<'a, 'c>) -> Result<Val<'a>>;

pub(super) struct Function {
    pub name: &'static str,
    pub is_method: bool,
    /// A method's receiver comes first.
    pub params: &'static [Sig],
    result: Sig,
    run: Run,
}

const fn function(name: &'static str, params: &'static [Sig], result: Sig, run: Run) -> Function {
    Function {
        name,
        is_method: false,
        params,
        result,
        run,
    }
}

const fn method(name: &'static str, params: &'static [Sig], result: Sig, run: Run) -> Function {
    Function {
        is_method: true,
        ..function(name, params, result, run)
    }
}

pub(super) fn all() -> impl Iterator<Item = &'static Function> {
    let libraries = [
        operators::FUNCTIONS,
        conversions::FUNCTIONS,
        strings::FUNCTIONS,
        lists::FUNCTIONS,
        regex::FUNCTIONS,
        optionals::FUNCTIONS,
        times::FUNCTIONS,
        urls::FUNCTIONS,
        network::FUNCTIONS,
        quantity::FUNCTIONS,
        formats::FUNCTIONS,
        semver::FUNCTIONS,
    ];
    libraries.into_iter().flatten()
}

/// Runs the overload that fits the values. One reading of the strings among them is charged here; a function that
/// does more charges for the rest.
pub(super) fn call<'a>(
    overloads: &[&'static Function],
    args: &[Val<'a>],
    meter: &Meter,
) -> Result<Val<'a>> {
    let fits = |function: &&&Function| {
        function
            .params
            .iter()
            .zip(args)
            .all(|(param, arg)| param.admits(arg))
    };
    let Some(function) = overloads.iter().find(fits) else {
        let name = overloads[0].name.trim_matches(['_', '@']);
        return Err(failure(format!(
            "no such overload: {name} applied to ({})",
            listed(args.iter().map(Val::type_name))
        )));
    };
    let bytes: usize = args.iter().map(Val::bytes).sum();
    // Counting characters is free in Kubernetes, and nearly so here.
    meter.charge_bytes(if function.name == "size" {
        bytes / 32
    } else {
        bytes
    })?;
    (function.run)(Call { args, meter })
}

/// The arguments of a call, which fit the overload's signature.
#[derive(Clone, Copy)]
struct Call<'a, 'c> {
    args: &'c [Val<'a>],
    meter: &'c Meter,
}

impl<'a, 'c> Call<'a, 'c> {
    fn str(self, index: usize) -> Result<&'c str> {
        self.args[index].as_str()
    }

    fn int(self, index: usize) -> Result<i64> {
        match &self.args[index] {
            Val::Int(number) => Ok(*number),
            other => other.is_not("an int"),
        }
    }

    /// An argument that some overloads lack.
    fn optional_int(self, index: usize) -> Result<Option<i64>> {
        (index < self.args.len())
            .then(|| self.int(index))
            .transpose()
    }

    /// A count of which a negative or absent one means all.
    fn limit(self, index: usize) -> Result<usize> {
        Ok(self
            .optional_int(index)?
            .and_then(|limit| limit.try_into().ok())
            .unwrap_or(usize::MAX))
    }

    fn list(self, index: usize) -> Result<&'c List<'a>> {
        match &self.args[index] {
            Val::List(list) => Ok(list),
            other => other.is_not("a list"),
        }
    }

    fn items(self, index: usize) -> Result<Vec<Val<'a>>> {
        self.list(index)?.iter(self.meter).collect()
    }

    fn parsed<T>(self, index: usize, parse: impl Fn(&str) -> Option<T>, wanted: &str) -> Result<T> {
        let text = self.str(index)?;
        parse(text).ok_or_else(|| failure(format!("{:?} is not {wanted}", shortened(text))))
    }
}

fn overflow() -> CelError {
    failure("overflow: the result is out of range")
}

fn count<'a>(count: usize) -> Result<Val<'a>> {
    Ok(Val::Int(count as i64))
}
