//! A step that waits for someone else's approval.

use setpoint_sdk::prelude::*;
use setpoint_sdk::resources::{Question, Reply};

const DAY: u32 = 24 * 60 * 60;

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Input {
    /// What the approver is asked.
    #[schemars(length(min = 1, max = 2000))]
    message: String,
    /// Who may approve. With neither users nor groups, anyone else who may update the namespace's Approvals.
    #[serde(default)]
    users: Vec<String>,
    #[serde(default)]
    groups: Vec<String>,
    /// A day unless given.
    #[schemars(range(min = 1, max = 30 * DAY))]
    expires_after_seconds: Option<u32>,
}

fn ask(input: &Input) -> Result<Reply, Failure> {
    resources::ask(&Question {
        message: input.message.clone(),
        users: input.users.clone(),
        groups: input.groups.clone(),
        expires_after_seconds: input.expires_after_seconds.unwrap_or(DAY),
    })
}

fn check(run: Run<Input>) -> Result<Preview, Failure> {
    ask(&run.input)?;
    Ok(Preview::repeatable(format!("ask: {}", run.input.message)))
}

#[action(check = check)]
fn approval(run: Run<Input>) -> Result<Progress<Value>, Failure> {
    Ok(match ask(&run.input)? {
        Reply::Pending(name) => Progress::waiting(format!("Approval {name} is pending")),
        Reply::Approved(user) => Progress::Done(json!({"approvedBy": user})),
    })
}
