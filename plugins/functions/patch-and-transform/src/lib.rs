//! `function-patch-and-transform`: composes children from bases and patches, as Crossplane's does.

mod connection;
mod input;
mod patch;
mod patcher;
mod printf;
mod readiness;
#[cfg(test)]
mod tests;
mod transform;

use function_fields::ENVIRONMENT;
use setpoint_sdk::prelude::*;

use input::Input;
use patcher::Patcher;

#[function]
fn compose(request: Compose<Input>) -> Result<Composed, Failure> {
    let (input, mut desired, mut context) = (request.input, request.desired, request.context);
    let mut patcher = Patcher {
        composite: &request.composite,
        patch_sets: &input.patch_sets,
        status: std::mem::take(&mut desired.status),
        environment: context.remove(ENVIRONMENT).unwrap_or_default(),
        warnings: Vec::new(),
    };
    (patcher.patch_environment(&input.environment.patches))
        .map_err(|cause| Failure::new("PatchFailed", format!("environment: {cause}")))?;

    let (mut held, mut names) = (Vec::new(), Vec::new());
    for resource in input.resources {
        let name = &resource.name;
        let place = |cause: &str| format!("resource {name:?}: {cause}");
        let invalid = |cause: &str| Failure::new("InvalidInput", place(cause));
        if resource.base.is_some() && names.contains(name) {
            return Err(invalid("another resource has this name"));
        }
        let earlier = desired
            .children
            .iter()
            .position(|child| child.name == *name);
        let position = earlier.unwrap_or(desired.children.len());
        let mut child = match (resource.base, earlier.map(|at| desired.children.remove(at))) {
            (Some(base), _) => Child::new(name, base.into()),
            (None, Some(earlier)) => earlier,
            (None, None) => return Err(invalid("it has no base, and no earlier step composed it")),
        };
        let observed = request.observed.iter().find(|one| one.name == *name);
        let observed = observed.map(|observed| &observed.object);

        let awaited = patcher.patch_child(&mut child, observed, &resource.patches);
        match awaited.map_err(|cause| Failure::new("PatchFailed", place(&cause)))? {
            Some(field) => held.push(format!("resource {name:?} waits for {field}")),
            None => {
                if !resource.readiness_checks.is_empty() {
                    let ready = readiness::passes(&resource.readiness_checks, observed);
                    child.ready = Some(ready.unwrap_or_else(|cause| {
                        patcher.warnings.push(place(&cause));
                        false
                    }));
                }
                connection::add(
                    &resource.connection_details,
                    name,
                    observed,
                    &mut desired.connection,
                )
                .map_err(|cause| invalid(&cause))?;
                desired.children.insert(position, child);
            }
        }
        names.push(resource.name);
    }
    // The host does not know of a child that is held here, and would call the composite ready.
    let waiting = (!held.is_empty()).then(|| Condition::ready(false, "Waiting", held.join("; ")));

    if input.write_connection_secret_to_ref.is_some()
        && request.composite.spec["writeConnectionSecretToRef"].is_null()
    {
        patcher.warnings.push(
            "the input's writeConnectionSecretToRef is not followed: name the Secret in the composite's spec.writeConnectionSecretToRef".into(),
        );
    }
    desired.status = patcher.status;
    if !patcher.environment.is_null() {
        context.insert(ENVIRONMENT.into(), patcher.environment);
    }
    let warning = |message| Remark {
        severity: Severity::Warning,
        message,
    };
    Ok(Composed {
        desired,
        context,
        conditions: Vec::from_iter(waiting),
        results: patcher.warnings.into_iter().map(warning).collect(),
        ..Composed::default()
    })
}
