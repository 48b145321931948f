//! Procfile: `TYPE: COMMAND` lines.

use paas_kinds::{BuildSpec, ServiceType};
use setpoint_sdk::Failure;

use super::Project;

pub fn process_type(spec: &BuildSpec) -> &'static str {
    match spec.r#type {
        ServiceType::Worker => "worker",
        ServiceType::Cron => "cron",
        _ => "web",
    }
}

pub fn command(project: &Project) -> Result<Option<String>, Failure> {
    let text = project.text("Procfile")?.unwrap_or_default();
    let mut entries = text.lines().filter_map(|line| line.split_once(':'));
    let entry = entries.rfind(|(name, command)| {
        name.trim() == process_type(project.spec) && !command.trim().is_empty()
    });
    Ok(entry.map(|(_, command)| command.trim().into()))
}
