//! The processes that each name stands for.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use setpoint_gateway::Upstream;

use crate::protocol::{Kind, NameSpec};
use crate::wire::Key;

#[derive(Default)]
pub struct Names(Mutex<Table>);

#[derive(Default)]
struct Table {
    names: HashMap<Key, NameSpec>,
    upstreams: HashMap<Key, Arc<Upstream>>,
    turn: usize,
}

pub struct Named {
    /// Those that run, the least busy first.
    pub upstreams: Vec<Arc<Upstream>>,
    pub ports: Vec<u16>,
    pub expects_processes: bool,
}

impl Names {
    pub fn set(&self, name: &Key, spec: NameSpec) {
        self.0.lock().names.insert(name.clone(), spec);
    }

    pub fn remove(&self, name: &Key) {
        self.0.lock().names.remove(name);
    }

    pub fn set_upstream(&self, process: &Key, upstream: Option<Arc<Upstream>>) {
        let upstreams = &mut self.0.lock().upstreams;
        match upstream {
            Some(upstream) => upstreams.insert(process.clone(), upstream),
            None => upstreams.remove(process),
        };
    }

    pub fn has(&self, ns: &str, name: &str) -> bool {
        (self.0.lock().names).contains_key(&Key::new(ns, Kind::Name, name))
    }

    pub fn find(&self, ns: &str, name: &str) -> Option<Named> {
        let table = &mut *self.0.lock();
        let spec = table.names.get(&Key::new(ns, Kind::Name, name))?;
        let running = |name: &String| table.upstreams.get(&Key::new(ns, Kind::Process, name));
        let mut upstreams = Vec::from_iter(spec.processes.iter().filter_map(running).cloned());
        // A plain count would fall into step with a client that alternates between two names.
        table.turn = table.turn.wrapping_mul(1_103_515_245).wrapping_add(12_345);
        let first = (table.turn >> 16).checked_rem(upstreams.len()).unwrap_or(0);
        upstreams.rotate_left(first);
        upstreams.sort_by_cached_key(|upstream| upstream.in_flight());
        Some(Named {
            upstreams,
            ports: spec.ports.clone(),
            expects_processes: !spec.processes.is_empty(),
        })
    }
}
