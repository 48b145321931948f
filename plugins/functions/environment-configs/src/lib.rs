//! `function-environment-configs`: loads EnvironmentConfigs into the pipeline's environment.

mod input;
mod source;
#[cfg(test)]
mod tests;

use function_fields::{ENVIRONMENT, overlay};
use setpoint_sdk::prelude::*;

use input::Input;

#[function]
fn compose(mut request: Compose<Input>) -> Result<Composed, Failure> {
    let spec = request.input.spec;
    let mut environment = spec.default_data;
    if let Some(Value::Object(earlier)) = request.context.remove(ENVIRONMENT) {
        overlay(&mut environment, earlier);
    }
    let mut requirements = Vec::new();
    for (index, source) in spec.environment_configs.iter().enumerate() {
        let key = format!("environmentConfigs[{index}]");
        let failure = |reason, cause: String| Failure::new(reason, format!("{key}: {cause}"));
        let matcher = source.matcher(&request.composite);
        let Some(matcher) = matcher.map_err(|cause| failure("InvalidSelector", cause))? else {
            continue;
        };
        if let Some(found) = request.required.remove(&key) {
            // A failure, and not `needed`, so that no child is written from half an environment.
            let chosen = source.choose(found, &matcher, spec.policy.resolution);
            for config in chosen.map_err(|cause| failure("EnvironmentUnresolved", cause))? {
                let data = source.data(&config);
                let data = data.map_err(|cause| failure("InvalidEnvironment", cause))?;
                overlay(&mut environment, data);
            }
        }
        requirements.push(Requirement {
            key,
            api_version: "apiextensions.crossplane.io/v1beta1".into(),
            kind: "EnvironmentConfig".into(),
            matcher,
            namespace: None,
            needed: false,
        });
    }
    request
        .context
        .insert(ENVIRONMENT.into(), environment.into());
    Ok(Composed {
        desired: request.desired,
        context: request.context,
        requirements,
        ..Composed::default()
    })
}
