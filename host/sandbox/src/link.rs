//! Decides what a component is, and whether everything that it imports is on offer.

use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, InstancePre, Linker, ResourceType};
use wasmtime::{Engine, format_err};

use crate::wit::{VERSION, act, compose, drive, review};
use crate::{Capability, Error, Guest, World, wasi};

const PACKAGE: &str = "setpoint:plugin/";

pub(crate) struct Offer {
    linker: Linker<Guest>,
    capabilities: Vec<Capability>,
}

pub(crate) struct Linked {
    pub pre: InstancePre<Guest>,
    pub entry: Entry,
    pub capabilities: Vec<&'static str>,
}

/// Where the exported functions are.
pub(crate) enum Entry {
    Function(compose::GuestIndices),
    Policy(review::GuestIndices),
    Driver(drive::GuestIndices),
    Action(act::GuestIndices),
}

impl Offer {
    pub fn new(engine: &Engine, capabilities: Vec<Capability>) -> wasmtime::Result<Self> {
        let mut linker = Linker::new(engine);
        wasi::link(&mut linker)?;
        for capability in &capabilities {
            (capability.link)(&mut linker)?;
        }
        Ok(Self {
            linker,
            capabilities,
        })
    }

    pub fn link(&self, component: &Component) -> Result<Linked, Error> {
        let (engine, ty) = (component.engine(), component.component_type());
        let imports: Vec<_> = ty.imports(engine).map(|(name, _)| name).collect();
        let exports: Vec<_> = ty.exports(engine).map(|(name, _)| name).collect();
        exports
            .iter()
            .chain(&imports)
            .try_for_each(|name| check_version(name))?;
        let world = world(&exports)?;
        let capabilities = self.capabilities(world, &imports)?;
        let pre = without_http(self.linker.clone(), component)
            .and_then(|linker| linker.instantiate_pre(component))
            .map_err(|error| {
                Error::Refused(format!(
                    "an import is not one that this host offers: {error:#}"
                ))
            })?;
        let entry = match world {
            World::Function => compose::GuestIndices::new(&pre).map(Entry::Function),
            World::Policy => review::GuestIndices::new(&pre).map(Entry::Policy),
            World::Driver => drive::GuestIndices::new(&pre).map(Entry::Driver),
            World::Action => act::GuestIndices::new(&pre).map(Entry::Action),
        };
        Ok(Linked {
            entry: entry.map_err(|error| mismatch(world, &error))?,
            pre,
            capabilities,
        })
    }

    fn capabilities(&self, world: World, imports: &[&str]) -> Result<Vec<&'static str>, Error> {
        let is_free = |name: &str| {
            name.starts_with("wasi:") || own(name).is_some_and(|(name, _)| name == "types")
        };
        let asked = imports.iter().filter(|name| !is_free(name));
        asked
            .map(|name| match self.capabilities.iter().find(|offered| offered.interface == *name) {
                Some(capability) if world == World::Action && capability.name == "machine" => Err(Error::Refused(
                    "it imports the capability `machine`, whose units need a driver to look after them".into(),
                )),
                Some(capability) if world == World::Action && capability.name == "kubernetes" => Err(Error::Refused(
                    "it imports the capability `kubernetes`, whose objects need a driver to look after them".into(),
                )),
                Some(capability) if world == World::Driver && capability.name == "resources" => Err(Error::Refused(
                    "it imports the capability `resources`, which needs the caller of a Run: only an action may".into(),
                )),
                Some(capability) if !world.is_pure() => Ok(capability.name),
                Some(capability) => Err(Error::Refused(format!(
                    "it imports the capability `{}`, but a {world} is pure: only a driver or an action may import one",
                    capability.name
                ))),
                None => Err(Error::Refused(format!("it imports {name:?}, which this host does not offer"))),
            })
            .collect()
    }
}

/// The interface and the version of a name in our package.
fn own(name: &str) -> Option<(&str, &str)> {
    let name = name.strip_prefix(PACKAGE)?;
    Some(name.split_once('@').unwrap_or((name, "")))
}

fn check_version(name: &str) -> Result<(), Error> {
    match own(name) {
        Some((_, version)) if version != VERSION => Err(Error::Refused(format!(
            "it was built for {name:?}, and this host speaks version {VERSION}: build it again with this host's SDK"
        ))),
        _ => Ok(()),
    }
}

fn world(exports: &[&str]) -> Result<World, Error> {
    let exported = |world: &World| {
        exports
            .iter()
            .any(|name| own(name) == Some((world.interface(), VERSION)))
    };
    let mut worlds = World::ALL.into_iter().filter(exported);
    match (worlds.next(), worlds.next()) {
        (Some(world), None) => Ok(world),
        (Some(one), Some(other)) => Err(Error::Refused(format!(
            "it is both a {one} and a {other}: build one component for each"
        ))),
        (None, _) => Err(Error::Refused(format!(
            "it exports none of our worlds: build it as a function, a policy, a driver or an action of setpoint:plugin@{VERSION}"
        ))),
    }
}

pub(crate) fn mismatch(world: World, error: &wasmtime::Error) -> Error {
    Error::Refused(format!(
        "its exports are not those of a {world} of setpoint:plugin@{VERSION}: {error:#}"
    ))
}

/// JavaScript components import `wasi:http` whether they use it or not. It links, and traps when called.
fn without_http(
    mut linker: Linker<Guest>,
    component: &Component,
) -> wasmtime::Result<Linker<Guest>> {
    let engine = component.engine();
    let mut known_resources = Vec::new();
    for (interface, import) in component.component_type().imports(engine) {
        let ComponentItem::ComponentInstance(instance) = import.ty else {
            continue;
        };
        let mut stubs = interface
            .starts_with("wasi:http/")
            .then(|| linker.instance(interface))
            .transpose()?;
        for (name, item) in instance.exports(engine) {
            match (item.ty, &mut stubs) {
                // A resource that comes from an earlier interface is defined there.
                (ComponentItem::Resource(resource), stubs)
                    if !known_resources.contains(&resource) =>
                {
                    known_resources.push(resource);
                    if let Some(stubs) = stubs {
                        stubs.resource(name, ResourceType::host::<()>(), |_, _| Ok(()))?;
                    }
                }
                (ComponentItem::ComponentFunc(_), Some(stubs)) => {
                    stubs.func_new(name, |_, _, _, _| {
                        Err(format_err!(
                            "it called wasi:http, and plugins have no network"
                        ))
                    })?;
                }
                _ => {}
            }
        }
    }
    Ok(linker)
}
