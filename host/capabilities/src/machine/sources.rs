//! Images, Dockerfiles and path filters, from WIT to the protocol. Credentials are put in on the way.

use setpoint_engine::{Failure, Scope};
use setpoint_machine::protocol::{Credentials, Dockerfile, ImageSpec, PathFilter};

use super::wit;

pub(super) fn credentials(secret: Option<String>, scope: &Scope) -> Result<Credentials, Failure> {
    let Some(name) = secret else {
        return Ok(Credentials::default());
    };
    // A value that was read from a file ends in a newline.
    let value = |key| Some(scope.secret(&name, key).ok()?.trim().to_owned());
    let credentials = Credentials {
        username: value("username"),
        password: value("token").or_else(|| value("password")),
        ssh_key: value("sshKey"),
        known_hosts: value("knownHosts"),
        registry: value("registry"),
    };
    if credentials.password.is_none() && credentials.ssh_key.is_none() {
        // It fails, and says whether the Secret or only its key is missing.
        scope.secret(&name, "token")?;
    }
    Ok(credentials)
}

pub(super) fn filter(wit::PathFilter { since, paths }: wit::PathFilter) -> PathFilter {
    PathFilter { since, paths }
}

pub(super) fn image(
    image: Option<wit::ImageSpec>,
    scope: &Scope,
) -> Result<Option<ImageSpec>, Failure> {
    let Some(image) = image else { return Ok(None) };
    Ok(Some(ImageSpec {
        reference: image.reference,
        trusted: image.trusted,
        credentials: credentials(image.credentials, scope)?,
    }))
}

pub(super) fn dockerfile(
    build: Option<wit::Dockerfile>,
    scope: &Scope,
) -> Result<Option<Dockerfile>, Failure> {
    let Some(build) = build else { return Ok(None) };
    Ok(Some(Dockerfile {
        file: build.file,
        context: build.context,
        target: build.target,
        credentials: credentials(build.credentials, scope)?,
    }))
}
