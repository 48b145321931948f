//! Opens the engine on a data folder, and gives a new one its key, its packages and its administrator.

use std::path::Path;
use std::sync::Arc;

use setpoint_engine::{BuiltinComponent, Engine, MasterKey, Parts, RateLimit};
use setpoint_model::kinds::SECRETS;
use setpoint_sandbox::Sandbox;
use setpoint_store::{Blobs, Store};

use super::Flags;
use crate::Error;
use crate::data_dir::{ADMIN_TOKEN, BLOBS, read_optional, write_private};

const MIN_KEY_BYTES: usize = 32;

pub async fn open(
    flags: &Flags,
    data_dir: &Path,
    store: Store,
    sandbox: Sandbox,
    https_port: u16,
) -> Result<Arc<Engine>, Error> {
    let burst = flags.rate_limit.saturating_add(flags.rate_limit.get());
    let engine = Engine::new(Parts {
        master_key: master_key(&flags.storage.key_file(data_dir), &store)?,
        blobs: Blobs::open(data_dir.join(BLOBS))?,
        rate_limit: RateLimit {
            per_second: flags.rate_limit,
            burst,
        },
        egress: flags.egress(),
        network_rules: setpoint_paas::NETWORK_RULES,
        store,
        sandbox,
    })?;
    let component = |built: &setpoint_builtin::Component| BuiltinComponent {
        name: built.name,
        bytes: built.bytes,
        digest: super::precompile::digest_of(built),
        grants: built.grants,
    };
    let components: Vec<_> = setpoint_builtin::COMPONENTS.iter().map(component).collect();
    let manifests = setpoint_builtin::MANIFESTS.iter();
    let manifests = manifests.map(|it| it.replace("$(HTTPS_PORT)", &https_port.to_string()));
    let manifests = Vec::from_iter(manifests.map(|it| it.replace("$(DOMAIN)", &flags.domain)));
    engine.install_builtins(&components, &manifests).await?;

    // Whoever can write this folder is the administrator, so deleting the file is the way back in.
    let token_file = data_dir.join(ADMIN_TOKEN);
    let token = read_optional(&token_file)?.unwrap_or_default();
    if engine
        .authenticate(String::from_utf8_lossy(&token).trim())
        .is_err()
    {
        write_private(&token_file, &engine.reset_admin_token().await?)?;
    }
    Ok(engine)
}

fn master_key(path: &Path, store: &Store) -> Result<MasterKey, Error> {
    let has_secrets = || {
        store
            .counts()
            .iter()
            .any(|(resource, count)| &**resource == SECRETS && *count > 0)
    };
    let material = match read_optional(path)? {
        Some(material) if material.trim_ascii().len() >= MIN_KEY_BYTES => material,
        Some(_) => {
            return Err(Error::Failed(format!(
                "the key in {} is too short: it needs at least {MIN_KEY_BYTES} random bytes",
                path.display()
            )));
        }
        None if has_secrets() => {
            return Err(Error::Failed(format!(
                "the store has Secrets, and their key {} is missing: put it back, or name it with --key-file",
                path.display()
            )));
        }
        None => {
            let material = MasterKey::generate();
            write_private(path, &material)?;
            material.into_bytes()
        }
    };
    Ok(MasterKey::derive(&material))
}
