//! Calls functions in turn, each with the objects that it asks for. It reads nothing by itself, so
//! the loop, a plan, `setpoint compose` and a replay all get the same answer from the same input.

use std::sync::Arc;

use setpoint_model::Digest;
use setpoint_sandbox::Component;
use setpoint_sandbox::wit::compose::{Desired, ObservedChild, Remark, Request, Response, Severity};
use setpoint_sandbox::wit::types::{Condition, Matcher, Provided, Requirement};

use crate::reconcile::Failure;

/// A step may ask for more once it has seen what it asked for, this many times.
const MAX_ROUNDS: usize = 6;
const MAX_REQUIREMENTS: usize = 256;

pub(super) struct Step<'a> {
    pub name: &'a str,
    pub function: &'a str,
    pub input: Option<&'a str>,
    pub component: Arc<Component>,
}

pub(super) struct Output {
    pub desired: Desired,
    pub conditions: Vec<Condition>,
    /// Each with the name of its step.
    pub results: Vec<(String, Remark)>,
    pub run_again_at: Option<u64>,
    /// What steps needed and did not get.
    pub missing: Vec<String>,
}

pub(super) fn request(composite: String, observed: Vec<ObservedChild>, now: u64) -> Request {
    let desired = Desired {
        status: "{}".into(),
        children: Vec::new(),
        discard: Vec::new(),
        connection: Vec::new(),
    };
    Request {
        composite,
        observed,
        desired,
        context: "{}".into(),
        input: None,
        required: Vec::new(),
        now,
    }
}

pub(super) async fn run(
    steps: &[Step<'_>],
    mut request: Request,
    mut provide: impl FnMut(&Requirement) -> Vec<String>,
    mut after_step: impl FnMut(&str, &Desired),
) -> Result<Output, Failure> {
    let (mut conditions, mut results, mut times, mut missing) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for step in steps {
        let response = call(step, &mut request, &mut provide)
            .await
            .map_err(|failure| failure.within(&format!("step {:?}", step.name)))?;
        let answers = response.requirements.iter().zip(&request.required);
        missing.extend(
            answers
                .filter(|(asked, got)| asked.needed && got.objects.is_empty())
                .map(|(asked, _)| describe_missing(asked)),
        );
        after_step(step.name, &response.desired);
        (request.desired, request.context) = (response.desired, response.context);
        conditions.extend(response.conditions);
        results.extend(
            response
                .results
                .into_iter()
                .map(|remark| (step.name.to_owned(), remark)),
        );
        times.extend(response.run_again_at);
    }
    Ok(Output {
        desired: request.desired,
        conditions,
        results,
        run_again_at: times.into_iter().min(),
        missing,
    })
}

async fn call(
    step: &Step<'_>,
    request: &mut Request,
    provide: &mut impl FnMut(&Requirement) -> Vec<String>,
) -> Result<Response, Failure> {
    request.input = step.input.map(String::from);
    request.required.clear();
    let mut given = Vec::new();
    for _ in 0..MAX_ROUNDS {
        let response = Failure::of_call(step.function, step.component.compose(request).await)?;
        if response.requirements == given {
            return Ok(response);
        }
        if response.requirements.len() > MAX_REQUIREMENTS {
            return Err(Failure::of_output(
                step.function,
                "requirements",
                format!("there are more than {MAX_REQUIREMENTS}"),
            ));
        }
        given = response.requirements;
        request.required = given
            .iter()
            .map(|asked| Provided {
                key: asked.key.clone(),
                objects: provide(asked),
            })
            .collect();
    }
    Err(Failure::of_output(
        step.function,
        "requirements",
        format!("they were still changing after {MAX_ROUNDS} calls"),
    ))
}

fn describe_missing(requirement: &Requirement) -> String {
    match &requirement.matcher {
        Matcher::Name(name) => format!("{} {name:?} does not exist", requirement.kind),
        Matcher::Fields(fields) => format!("no {} has the fields {fields:?}", requirement.kind),
        Matcher::Labels(labels) => {
            let pairs: Vec<_> = labels
                .iter()
                .map(|(key, value)| format!("{key}={value}"))
                .collect();
            format!("no {} has the labels {}", requirement.kind, pairs.join(","))
        }
    }
}

impl Output {
    /// All that the pipeline returned, byte for byte.
    pub fn bytes(&self) -> Vec<u8> {
        let Desired {
            status,
            children,
            discard,
            connection,
        } = &self.desired;
        let mut bytes = status.as_bytes().to_vec();
        for child in children {
            bytes.extend(
                format!(
                    "\0{}\0{:?}{:?}\0",
                    child.name, child.ready, child.depends_on
                )
                .bytes(),
            );
            bytes.extend(child.object.bytes());
        }
        bytes.extend(
            format!(
                "\0{discard:?}{connection:?}{:?}{:?}{:?}",
                self.conditions, self.results, self.run_again_at
            )
            .bytes(),
        );
        bytes
    }

    pub fn digest(&self) -> Digest {
        Digest::of(&self.bytes())
    }

    /// As `status.results` has them.
    pub fn remarks(&self) -> Vec<serde_json::Value> {
        let remark = |(step, Remark { severity, message }): &(String, Remark)| {
            let severity = if *severity == Severity::Warning {
                "Warning"
            } else {
                "Normal"
            };
            serde_json::json!({"step": step, "severity": severity, "message": message[..message.floor_char_boundary(1024)]})
        };
        self.results.iter().take(32).map(remark).collect()
    }
}
