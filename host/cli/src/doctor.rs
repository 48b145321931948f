//! `setpoint doctor`: what this machine lacks, and the command that adds it.

use crate::Error;
use crate::serve::Flags;

pub fn run(flags: &Flags) -> Result<(), Error> {
    let checks = setpoint_machine::doctor(&flags.machine(&flags.storage.data_dir()?)?);
    for check in &checks {
        let verdict = match (check.ok, check.required) {
            (true, _) => "ok",
            (false, true) => "MISSING",
            (false, false) => "warning",
        };
        println!("{verdict:8} {:13} {}", check.name, check.detail);
        if let Some(fix) = &check.fix {
            println!("{:22} fix: {fix}", "");
        }
    }
    let missing = checks.iter().filter(|check| check.required && !check.ok);
    let missing: Vec<_> = missing.map(|check| check.name.as_str()).collect();
    if missing.is_empty() {
        return Ok(());
    }
    Err(Error::Failed(format!(
        "nothing can be deployed without {}: run the fixes above",
        missing.join(", ")
    )))
}
