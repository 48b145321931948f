//! What the handlers share, and their routes.

use std::path::Path;
use std::sync::Arc;

use axum::Extension;
use axum::handler::Handler;
use http::Method;
use setpoint_api::Routes;
use setpoint_engine::Engine;

use crate::git::{self, Repositories};
use crate::{Error, cancel, logs, progress};

#[derive(Clone)]
pub struct Paas {
    pub(crate) engine: Arc<Engine>,
    pub(crate) machine: setpoint_machine::Client,
    pub(crate) repositories: Arc<Repositories>,
}

impl Paas {
    /// Call it before the loop starts: it first removes the repositories that a crash left with no Service.
    pub fn open(
        engine: Arc<Engine>,
        machine: setpoint_machine::Client,
        data_dir: &Path,
    ) -> Result<Self, Error> {
        let repositories = Arc::new(Repositories::open(engine.clone(), data_dir)?);
        crate::exec::forget_earlier(&engine);
        git::sweep(&repositories);
        tokio::spawn(crate::previews::reap(engine.clone()));
        tokio::spawn(git::keep_swept(repositories.clone()));
        let paas = Self {
            engine,
            machine,
            repositories,
        };
        // Of several replicas, only the one that has the logs.
        if paas.machine.is_local() {
            tokio::spawn(logs::keep_swept(paas.clone()));
            tokio::spawn(crate::drains::run(paas.clone()));
        }
        Ok(paas)
    }

    pub fn add_routes(&self, routes: &mut Routes) {
        let paas = || Extension(self.clone());
        let api = |rest| format!("/api/v1/namespaces/{{namespace}}/{rest}");
        let git = |rest| format!("/git/{{namespace}}/{{repository}}/{rest}");
        routes.add(
            Method::GET,
            &api("services/{name}/logs"),
            logs::of_service.layer(paas()),
        );
        let metrics = crate::figures::get_metrics.layer(paas());
        routes.add(Method::GET, &api("services/{name}/metrics"), metrics);
        let usage = crate::figures::get_usage.layer(paas());
        routes.add(Method::GET, &api("usage"), usage);
        routes.add(
            Method::GET,
            &api("deploys/{name}/logs"),
            logs::of_deploy.layer(paas()),
        );
        routes.add(
            Method::GET,
            &api("deploys/{name}/progress"),
            progress::get.layer(paas()),
        );
        routes.add(
            Method::POST,
            &api("deploys/{name}/cancel"),
            cancel::post.layer(paas()),
        );
        let hook = |rest| format!("/hooks/{{namespace}}/{{name}}/{rest}");
        routes.add(Method::POST, &hook("git"), crate::hooks::git);
        routes.add(Method::GET, &hook("deploy"), crate::hooks::deploy);
        routes.add(Method::POST, &hook("deploy"), crate::hooks::deploy);
        routes.add(
            Method::GET,
            &api("services/{name}/exec"),
            crate::exec::open.layer(paas()),
        );
        routes.add(
            Method::GET,
            &api("jobs/{name}/logs"),
            crate::jobs::logs.layer(paas()),
        );
        routes.add(
            Method::POST,
            &api("jobs/{name}/cancel"),
            crate::jobs::cancel.layer(paas()),
        );
        for object in [
            &api("{resource}/{name}/diagnose"),
            &api("diagnose"),
            "/api/v1/{resource}/{name}/diagnose",
        ] {
            routes.add(Method::GET, object, crate::diagnose::get.layer(paas()));
        }
        routes.add(Method::GET, &git("info/refs"), git::advertise.layer(paas()));
        routes.add(
            Method::POST,
            &git("git-upload-pack"),
            git::fetch.layer(paas()),
        );
        routes.add(
            Method::POST,
            &git("git-receive-pack"),
            git::push.layer(paas()),
        );
    }
}
