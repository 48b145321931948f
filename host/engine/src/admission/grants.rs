//! A Plugin is granted all that its component imports, and nothing else.

use setpoint_model::Grant;
use setpoint_model::kinds::PluginSpec;

use crate::Error;

pub(super) fn check_grants(spec: &PluginSpec, imported: &[&str]) -> Result<(), Error> {
    let refuse = |message: String| Err(Error::invalid("spec.grants", message));
    if let Some(name) = imported.iter().find(|name| !spec.grants(name)) {
        let target = match *name {
            "http" => "=HOST:PORT",
            "files" => "=FOLDER",
            _ => "",
        };
        return refuse(format!(
            "the component imports the {name} capability, which is not granted: add --grant {name}{target}"
        ));
    }
    let mut folders = 0;
    for text in &spec.grants {
        let name = Grant::capability(text);
        if !imported.contains(&name) {
            return refuse(format!(
                "the component does not import a capability {name:?}: leave it out"
            ));
        }
        match text.parse() {
            Ok(Grant::Files(_)) => folders += 1,
            Ok(_) => {}
            Err(fault) => return refuse(fault),
        }
    }
    if folders > 1 {
        return refuse("only one folder can be granted".into());
    }
    if spec.calls_per_second.is_some() && imported.is_empty() {
        return Err(Error::invalid(
            "spec.callsPerSecond",
            "the component imports no capability to call: leave it out",
        ));
    }
    Ok(())
}
