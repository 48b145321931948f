//! The reading side: the list of refs, and clones and fetches.

use std::process::Stdio;

use axum::Extension;
use axum::extract::{RawQuery, Request};
use axum::response::{IntoResponse, Response};
use bytes::BytesMut;
use http::HeaderMap;
use http::header::{CACHE_CONTROL, CONTENT_TYPE};
use setpoint_engine::Error as EngineError;
use setpoint_model::kinds::Verb;
use tokio::io::AsyncReadExt;
use tokio::process::Command;

use super::access::{Refusal, Visit};
use super::body::spool;
use super::packets::{FLUSH, packet};
use super::request::{CAPABILITIES, NO_COMMIT};
use crate::streaming::Outlet;
use crate::{Error, Paas};

const MAX_REQUEST_BYTES: u64 = 10 << 20;
const CHUNK_BYTES: usize = 64 << 10;

pub async fn advertise(
    Extension(paas): Extension<Paas>,
    visit: Visit,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let (service, refs) = match query
        .as_deref()
        .and_then(|query| query.strip_prefix("service="))
    {
        Some(service @ "git-receive-pack") => (service, refs_to_push(&paas, &visit).await?),
        Some(service @ "git-upload-pack") => {
            let mut git = upload_pack(&paas, &visit, &headers)?;
            let output = git.arg("--advertise-refs").output().await?;
            if !output.status.success() {
                return Err(Error::Git(String::from_utf8_lossy(&output.stderr).into()).into());
            }
            (service, output.stdout)
        }
        _ => {
            return Err(
                Error::Unreadable("only git's smart protocol is served: use git".into()).into(),
            );
        }
    };
    let body = [
        &packet(format!("# service={service}\n"))[..],
        FLUSH,
        &refs[..],
    ]
    .concat();
    let content_type = format!("application/x-{service}-advertisement");
    Ok((
        [
            (CONTENT_TYPE, content_type.as_str()),
            (CACHE_CONTROL, "no-store"),
        ],
        body,
    )
        .into_response())
}

/// Written here, since before the first push there is no repository to ask.
async fn refs_to_push(paas: &Paas, visit: &Visit) -> Result<Vec<u8>, Error> {
    let service = visit.may_push(&paas.engine)?;
    let refs = match service.and_then(|service| paas.repositories.of(&service)) {
        Some(git) => git.refs().await?,
        None => String::new(),
    };
    let (mut lines, none) = (refs.lines(), format!("{NO_COMMIT} capabilities^{{}}"));
    let mut body = packet(format!(
        "{}\0{CAPABILITIES}\n",
        lines.next().unwrap_or(&none)
    ));
    body.extend(lines.flat_map(|line| packet(format!("{line}\n"))));
    body.extend(FLUSH);
    Ok(body)
}

pub async fn fetch(
    Extension(paas): Extension<Paas>,
    visit: Visit,
    request: Request,
) -> Result<Response, Refusal> {
    let headers = request.headers().clone();
    visit.may_fetch(&paas.engine)?;
    let wants = spool(request, &paas.repositories.scratch, MAX_REQUEST_BYTES).await?;
    let mut git = upload_pack(&paas, &visit, &headers)?;
    let mut child = git.stdin(wants).stderr(Stdio::null()).spawn()?;
    let mut output = child.stdout.take().expect("it is piped");
    // Git sends its own keep-alives.
    let (outlet, response) = Outlet::open("application/x-git-upload-pack-result", b"");
    tokio::spawn(async move {
        let work = async {
            loop {
                let mut chunk = BytesMut::with_capacity(CHUNK_BYTES);
                if output.read_buf(&mut chunk).await? == 0 {
                    return Ok(());
                }
                outlet.send(chunk).await;
            }
        };
        _ = outlet
            .attend(
                &paas.engine,
                (&visit.caller, Verb::Get, &visit.service),
                work,
            )
            .await;
        drop(child);
    });
    Ok(response)
}

fn upload_pack(paas: &Paas, visit: &Visit, headers: &HeaderMap) -> Result<Command, Error> {
    let service = visit.may_fetch(&paas.engine)?;
    let git = paas.repositories.of(&service).ok_or_else(|| {
        EngineError::NotFound(format!(
            "nothing has been pushed to Service {:?} yet",
            service.name()
        ))
    })?;
    let mut command = git.command(&["upload-pack", "--stateless-rpc", "."]);
    if headers
        .get("git-protocol")
        .is_some_and(|version| version == "version=2")
    {
        command.env("GIT_PROTOCOL", "version=2");
    }
    command.kill_on_drop(true);
    Ok(command)
}
