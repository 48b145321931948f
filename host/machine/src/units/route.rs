//! Keeps the gateway's table in step with routes and the processes that they name.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use setpoint_gateway::{Gateway, Target, Upstream};

use crate::error::Result;
use crate::protocol::{Kind, RouteSpec};
use crate::tree::Tree;
use crate::wire::Key;

pub struct Routes {
    gateway: Gateway,
    domain: String,
    port: u16,
    table: Mutex<Table>,
}

#[derive(Default)]
struct Table {
    routes: HashMap<Key, Backend>,
    upstreams: HashMap<Key, Arc<Upstream>>,
}

enum Backend {
    Processes(Vec<Key>),
    /// Holds the files on disk.
    Files {
        _tree: Arc<Tree>,
    },
}

impl Table {
    fn target(&self, processes: &[Key]) -> Target {
        let running = processes.iter().filter_map(|key| self.upstreams.get(key));
        Target::Upstreams(running.cloned().collect())
    }
}

impl Routes {
    pub fn new(gateway: Gateway, domain: &str, port: u16) -> Self {
        Self {
            gateway,
            domain: domain.into(),
            port,
            table: Mutex::default(),
        }
    }

    fn host(&self, route: &Key) -> String {
        format!("{}.{}.{}", route.name, route.ns, self.domain)
    }

    /// Returns the URL. On an error, what was routed before stays so.
    pub fn set(
        &self,
        route: &Key,
        spec: RouteSpec,
        checkout: impl FnOnce(&str) -> Result<Arc<Tree>>,
    ) -> Result<String> {
        let mut table = self.table.lock();
        let (target, backend) = match &spec {
            RouteSpec::Processes(names) => {
                let keys: Vec<_> = names
                    .iter()
                    .map(|name| Key::new(&route.ns, Kind::Process, name))
                    .collect();
                (table.target(&keys), Backend::Processes(keys))
            }
            RouteSpec::Files(files) => {
                let tree = checkout(&files.checkout)?;
                (
                    Target::Files(tree.open_dir(&files.dir)?),
                    Backend::Files { _tree: tree },
                )
            }
        };
        let host = self.host(route);
        self.gateway.set_route(&host, target);
        table.routes.insert(route.clone(), backend);
        Ok(match self.port {
            443 => format!("https://{host}"),
            port => format!("https://{host}:{port}"),
        })
    }

    pub fn remove(&self, route: &Key) {
        let mut table = self.table.lock();
        self.gateway.remove_route(self.host(route));
        table.routes.remove(route);
    }

    pub fn set_upstream(&self, process: &Key, upstream: Option<Arc<Upstream>>) {
        let mut table = self.table.lock();
        match upstream {
            Some(upstream) => table.upstreams.insert(process.clone(), upstream),
            None => table.upstreams.remove(process),
        };
        for (route, backend) in &table.routes {
            if let Backend::Processes(keys) = backend
                && keys.contains(process)
            {
                self.gateway.set_route(self.host(route), table.target(keys));
            }
        }
    }
}
