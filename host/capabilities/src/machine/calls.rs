//! Each function of the interface, confined to the namespace of the object being driven.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use setpoint_engine::{Failure, Scope};
use setpoint_machine::protocol::Owner;
use setpoint_sandbox::Guest;
use wasmtime::component::{ComponentNamedList, Lift, LinkerInstance, Lower};

use super::{EVERYTHING, Machine, convert, signal, wit};
use crate::call::define;

struct Call {
    machine: Arc<Machine>,
    scope: Arc<Scope>,
}

pub(super) fn link(
    machine: &Arc<Machine>,
    linker: &mut LinkerInstance<'_, Guest>,
) -> wasmtime::Result<()> {
    add(
        machine,
        linker,
        "put",
        |Call { machine, scope }, (name, tag, spec): (String, String, wit::Spec)| async move {
            let spec = convert::spec(spec, &scope)?;
            machine
                .client
                .put_for(owner(&scope)?, &name, &tag, spec)
                .await
                .map_err(failure)
        },
    )?;
    add(
        machine,
        linker,
        "get",
        |Call { machine, scope }, (kind, name): (wit::Kind, String)| async move {
            let kind = convert::kind(kind);
            scope.wake_on(signal(scope.namespace(), kind, &name));
            scope.observed_by(machine.heartbeat.clone());
            Ok(machine
                .client
                .get(scope.namespace(), kind, &name)
                .await
                .map_err(failure)?
                .map(convert::state))
        },
    )?;
    add(
        machine,
        linker,
        "confine",
        |Call { machine, scope }, (revision, tag, bounds): (u64, String, wit::Bounds)| async move {
            let bounds = super::bounds::bounds(bounds)?;
            let confined = machine
                .client
                .confine(scope.namespace(), revision, tag, bounds);
            confined.await.map_err(failure)
        },
    )?;
    add(
        machine,
        linker,
        "confined",
        |Call { machine, scope }, (): ()| async move {
            scope.wake_on(super::confinement(scope.namespace()));
            scope.observed_by(machine.heartbeat.clone());
            let tags = machine
                .client
                .confined(scope.namespace())
                .await
                .map_err(failure)?;
            Ok(wit::Confinement {
                budget: tags.budget,
                network: tags.network,
            })
        },
    )?;
    add(
        machine,
        linker,
        "remove",
        |Call { machine, scope }, (kind, name): (wit::Kind, String)| async move {
            machine
                .client
                .remove(scope.namespace(), convert::kind(kind), &name)
                .await
                .map_err(failure)
        },
    )?;
    add(
        machine,
        linker,
        "loads",
        |Call { machine, scope }, (release,): (String,)| async move {
            scope.wake_on(signal(
                scope.namespace(),
                convert::kind(wit::Kind::Process),
                &release,
            ));
            scope.observed_by(machine.heartbeat.clone());
            let loads = machine.client.loads(&owner(&scope)?, &release).await;
            let convert = |load: setpoint_machine::protocol::Load| wit::Load {
                at: load.at,
                processes: load.processes,
                cpu: (load.cpu * 1000.0) as u64,
                memory: (load.memory * 1000.0) as u64,
                in_flight: (load.in_flight * 1000.0) as u64,
            };
            Ok(Vec::from_iter(
                loads.map_err(failure)?.into_iter().map(convert),
            ))
        },
    )?;
    add(
        machine,
        linker,
        "list-dir",
        |Call { machine, scope }, (checkout, dir): (String, String)| async move {
            machine
                .client
                .list_dir(scope.namespace(), &checkout, &dir)
                .await
                .map_err(failure)
        },
    )?;
    add(
        machine,
        linker,
        "stray-link",
        |Call { machine, scope }, (checkout, dir): (String, String)| async move {
            let link = machine
                .client
                .stray_link(scope.namespace(), &checkout, &dir);
            link.await.map_err(failure)
        },
    )?;
    add(
        machine,
        linker,
        "read-file",
        |Call { machine, scope }, (checkout, path): (String, String)| async move {
            machine
                .client
                .read_file(scope.namespace(), &checkout, &path)
                .await
                .map_err(failure)
        },
    )?;
    add(
        machine,
        linker,
        "note",
        |Call { machine, scope }, (checkout, line): (String, String)| async move {
            machine
                .client
                .note(scope.namespace(), &checkout, &line)
                .await
                .map_err(failure)
        },
    )
}

fn add<Args, Answer, Work>(
    machine: &Arc<Machine>,
    linker: &mut LinkerInstance<'_, Guest>,
    name: &str,
    run: fn(Call, Args) -> Work,
) -> wasmtime::Result<()>
where
    Args: ComponentNamedList + Lift + Send + 'static,
    Answer: Lower + Send + 'static,
    Work: Future<Output = Result<Answer, Failure>> + Send + 'static,
{
    let machine = machine.clone();
    define(linker, name, move |scope, args| {
        let machine = machine.clone();
        async move {
            scope.wake_on(EVERYTHING.into());
            if machine.is_silent.load(Ordering::Relaxed) {
                return Err(failure(setpoint_machine::Error::Unavailable(
                    "its heartbeat has stopped".into(),
                )));
            }
            run(Call { machine, scope }, args).await
        }
    })
}

pub(crate) fn owner(scope: &Scope) -> Result<Owner, Failure> {
    let refusal = || {
        Failure::new(
            "InvalidUnit",
            "only an object in a namespace can have units",
        )
    };
    let (key, uid, namespace_uid) = scope.owner().ok_or_else(refusal)?;
    Ok(Owner {
        namespace: scope.namespace().into(),
        namespace_uid,
        resource: key.resource().into(),
        name: key.name().into(),
        uid,
    })
}

fn failure(error: setpoint_machine::Error) -> Failure {
    Failure::new(error.reason(), error.to_string())
}
