//! A sandbox with a stand-in for the `machine` capability, and requests for the misbehaving plugins.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::json;
use setpoint_model::Digest;
use setpoint_sandbox::wit::types::Failure;
use setpoint_sandbox::wit::{compose, review};
use setpoint_sandbox::{Capability, Component, Error, Guest, Sandbox};
use wasmtime::StoreContextMut;

pub type Notes = Mutex<Vec<String>>;

const HTTP: &str = "setpoint:plugin/http@0.1.0";
const MACHINE: &str = "setpoint:plugin/machine@0.1.0";

/// `note` writes to the `Notes` that are the pass's scope. For the checkout `hang`, it never returns.
fn machine() -> Capability {
    Capability {
        name: "machine",
        interface: MACHINE,
        link: Box::new(|linker| {
            linker.instance(MACHINE)?.func_wrap_async(
                "note",
                |store: StoreContextMut<'_, Guest>, (checkout, line): (String, String)| {
                    Box::new(async move {
                        if checkout == "hang" {
                            std::future::pending::<()>().await;
                        }
                        let notes: &Notes = store.data().scope().unwrap().downcast_ref().unwrap();
                        notes.lock().push(format!("{checkout} {line}"));
                        Ok((Ok::<(), Failure>(()),))
                    })
                },
            )
        }),
    }
}

/// It links, and is not to be called.
fn http() -> Capability {
    Capability {
        name: "http",
        interface: HTTP,
        link: Box::new(|linker| {
            let refuse = |_: StoreContextMut<'_, Guest>, _, _: &[_], _: &mut [_]| {
                wasmtime::bail!("no network")
            };
            linker.instance(HTTP)?.func_new("send", refuse)
        }),
    }
}

pub fn sandbox_in(cache: &Path) -> Sandbox {
    Sandbox::new(cache.into(), vec![machine(), http()]).unwrap()
}

/// With a cache that all tests share, so that each plugin is compiled once.
pub fn sandbox() -> Sandbox {
    sandbox_in(&Path::new(env!("CARGO_TARGET_TMPDIR")).join("components"))
}

pub async fn load(sandbox: &Sandbox, bytes: Vec<u8>) -> Result<Arc<Component>, Error> {
    sandbox.load(Digest::of(&bytes), || Ok(bytes)).await
}

pub async fn plugin(file: PathBuf) -> Arc<Component> {
    load(&sandbox(), std::fs::read(file).unwrap())
        .await
        .unwrap()
}

pub fn review_request(mode: &str) -> review::Request {
    review::Request {
        operation: review::Operation::Create,
        object: "{}".into(),
        old_object: None,
        user: review::User {
            name: "someone".into(),
            groups: Vec::new(),
            admin: false,
            minted_by: Vec::new(),
        },
        settings: json!({"mode": mode}).to_string(),
        required: Vec::new(),
    }
}

pub fn compose_request(mode: &str) -> compose::Request {
    compose::Request {
        composite: "{}".into(),
        observed: Vec::new(),
        desired: compose::Desired {
            status: "{}".into(),
            children: Vec::new(),
            discard: Vec::new(),
            connection: Vec::new(),
        },
        context: "{}".into(),
        input: Some(json!({"mode": mode}).to_string()),
        required: Vec::new(),
        now: 0,
    }
}

/// What the misbehaving policy has to tell.
pub async fn ask(policy: &Component, tenant: &str, mode: &str) -> Result<String, Error> {
    Ok(
        match policy.review(tenant, &review_request(mode)).await?.unwrap() {
            review::Verdict::Allow => "allowed".into(),
            review::Verdict::Deny(mut violations) => violations.remove(0).message,
            other => format!("{other:?}"),
        },
    )
}
