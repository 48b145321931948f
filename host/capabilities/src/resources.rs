//! The `resources` capability: objects and approvals, for a step of a Run.

use std::sync::Arc;

use setpoint_engine::{Applied, Failure, Reply, Scope};
use setpoint_model::kinds::ApprovalRule;
use setpoint_sandbox::Capability;

use crate::call::define;

mod bindings {
    wasmtime::component::bindgen!({
        path: ["../../wit", "wit"],
        world: "setpoint:capabilities/resources-host",
        with: { "setpoint:plugin/types": setpoint_sandbox::wit::types },
    });
}
use bindings::setpoint::plugin::resources as wit;

const INTERFACE: &str = "setpoint:plugin/resources@0.1.0";

pub fn resources() -> Capability {
    Capability {
        name: "resources",
        interface: INTERFACE,
        link: Box::new(|linker| {
            let linker = &mut linker.instance(INTERFACE)?;
            define(linker, "get", |scope, (address,)| get(scope, address))?;
            define(linker, "apply", |scope, (object,)| apply(scope, object))?;
            define(linker, "ask", |scope, (question,)| ask(scope, question))
        }),
    }
}

async fn get(scope: Arc<Scope>, at: wit::Address) -> Result<Option<String>, Failure> {
    let namespace = at.namespace.as_deref();
    (scope.errand()?).get(&at.api_version, &at.kind, namespace, &at.name)
}

async fn apply(scope: Arc<Scope>, object: String) -> Result<wit::Applied, Failure> {
    Ok(match scope.errand()?.apply(object).await? {
        Applied::Stored(object) => wit::Applied::Stored(object),
        Applied::Held(approval) => wit::Applied::Held(approval),
    })
}

async fn ask(scope: Arc<Scope>, question: wit::Question) -> Result<wit::Reply, Failure> {
    let rule = ApprovalRule {
        users: question.users,
        groups: question.groups,
        expires_after_seconds: question.expires_after_seconds,
    };
    Ok(match scope.errand()?.ask(question.message, rule).await? {
        Reply::Pending(approval) => wit::Reply::Pending(approval),
        Reply::Approved(user) => wit::Reply::Approved(user),
    })
}
