//! Branch: the head of a followed branch.

use paas_kinds::{BRANCH_GONE, BranchSpec, BranchStatus, UNREACHABLE};
use setpoint_sdk::machine::{Kind, Phase, Spec};
use setpoint_sdk::prelude::*;

use crate::checkout::origin;
use crate::unit::{Survey, Unit};

pub fn survey(object: &Object) -> Result<Survey, Failure> {
    let resolving = || Survey::waiting("Resolving", "asking the repository");
    Ok(match Unit::find(Kind::Branch, object)? {
        Unit::Stopping => Survey::stopping(),
        Unit::Due => {
            let BranchSpec {
                repository,
                paths,
                since,
                ..
            } = object.spec.parse()?;
            resolving().put(
                object,
                Spec::Branch(machine::BranchSpec {
                    origin: origin(&repository)?,
                    branch: repository.branch,
                    credentials: repository.credentials,
                    filter: since.map(|since| machine::PathFilter { since, paths }),
                }),
            )
        }
        Unit::Current(state) => match state.phase {
            Phase::Ready if state.commit.is_none() => Survey::waiting(BRANCH_GONE, state.message),
            Phase::Ready
                if let Some((path, head)) =
                    object.spec["file"].as_str().zip(state.commit.clone()) =>
            {
                crate::branch_file::survey(object, object.spec.parse()?, path, head, state.branch)?
            }
            Phase::Ready => Survey::new(
                BranchStatus {
                    commit: state.commit,
                    ..BranchStatus::default()
                },
                Condition::ready(true, "Resolved", state.message),
            ),
            Phase::Failed => Survey::waiting(UNREACHABLE, state.message),
            Phase::Working | Phase::Stopping => resolving(),
        },
    })
}
