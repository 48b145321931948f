//! One file of a followed branch, read from a checkout that lasts only for that.

use paas_kinds::{BranchSpec, BranchStatus, MAX_BLUEPRINT_BYTES, UNREACHABLE};
use setpoint_sdk::machine::{CheckoutSpec, Kind, Phase, Spec};
use setpoint_sdk::prelude::*;

use crate::checkout::{Folder, origin};
use crate::detect::{Files, UNBUILDABLE};
use crate::unit::{Step, Survey, tag};

pub fn survey(
    object: &Object,
    spec: BranchSpec,
    path: &str,
    head: String,
    branch: Option<String>,
) -> Result<Survey, Failure> {
    let (name, wanted) = (&object.metadata.name, format!("{}-{head}", tag(object)));
    let (earlier, checkout): (BranchStatus, _) =
        (object.status.parse()?, machine::get(Kind::Checkout, name)?);
    let resolved = |status: BranchStatus| {
        Survey::new(
            status,
            Condition::ready(true, "Resolved", format!("read {path}")),
        )
    };
    if earlier.read.as_ref() == Some(&wanted) {
        let mut survey = resolved(earlier);
        let is_left = checkout.is_some_and(|state| state.phase != Phase::Stopping);
        survey
            .steps
            .extend(is_left.then_some(Step::Remove(Kind::Checkout)));
        return Ok(survey);
    }
    let mut fetching = Survey::waiting("Fetching", format!("fetching {path}"));
    match checkout {
        Some(state) if state.phase == Phase::Stopping => Ok(fetching),
        Some(state) if state.tag == wanted => Ok(match state.phase {
            Phase::Ready => match read(name, path) {
                Ok(content) => resolved(BranchStatus {
                    commit: Some(head),
                    branch,
                    content,
                    read: Some(wanted),
                }),
                Err(failure) if failure.reason == UNBUILDABLE => {
                    Survey::waiting(UNREACHABLE, failure.message)
                }
                Err(failure) => return Err(failure),
            },
            Phase::Failed => Survey::waiting(UNREACHABLE, state.message),
            Phase::Working | Phase::Stopping => fetching,
        }),
        _ => {
            let checkout = CheckoutSpec {
                origin: origin(&spec.repository)?,
                branch,
                commit: Some(head),
                credentials: spec.repository.credentials,
                image: None,
                cache: None,
                clear_cache: false,
            };
            fetching
                .steps
                .push(Step::Put(wanted, Spec::Checkout(checkout)));
            Ok(fetching)
        }
    }
}

fn read(checkout: &str, path: &str) -> Result<Option<String>, Failure> {
    let text = |bytes: Vec<u8>| {
        let text = String::from_utf8(bytes)
            .ok()
            .filter(|text| text.len() <= MAX_BLUEPRINT_BYTES);
        let limit = MAX_BLUEPRINT_BYTES >> 10;
        text.ok_or_else(|| {
            Failure::new(
                UNBUILDABLE,
                format!("{path} must be UTF-8, of at most {limit} KiB"),
            )
        })
    };
    Folder { checkout, root: "" }
        .read(path)?
        .map(text)
        .transpose()
}
