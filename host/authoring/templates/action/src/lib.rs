//! An action that works out the next version of a release.

use setpoint_sdk::prelude::*;

/// The step's input. Its schema is derived from this type.
#[derive(Deserialize, JsonSchema)]
struct Input {
    /// The last release, as MAJOR.MINOR.PATCH.
    version: String,
    /// The part to raise.
    bump: Bump,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Bump {
    Major,
    Minor,
    Patch,
}

/// Called before any step of the Run. An earlier step's output is not known yet.
fn check(run: Run<Input>) -> Result<Preview, Failure> {
    let summary = format!("work out the version after {}", run.input.version);
    Ok(Preview::repeatable(summary))
}

#[action(check = check)]
fn next_version(run: Run<Input>) -> Result<Value, Failure> {
    let Input { version, bump } = run.input;
    let number = |part: &str| part.parse::<u32>().ok().map(u64::from);
    let parts: Vec<_> = version.split('.').map(number).collect();
    let [Some(major), Some(minor), Some(patch)] = parts[..] else {
        let message = format!("version: {version:?} is not MAJOR.MINOR.PATCH");
        return Err(Failure::new("InvalidVersion", message));
    };
    let next = match bump {
        Bump::Major => format!("{}.0.0", major + 1),
        Bump::Minor => format!("{major}.{}.0", minor + 1),
        Bump::Patch => format!("{major}.{minor}.{}", patch + 1),
    };
    Ok(json!({"version": next}))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn next(version: &str, bump: Bump) -> Result<Value, Failure> {
        let version = version.into();
        next_version(Run::new(Input { version, bump }))
    }

    #[test]
    fn the_parts_after_the_raised_one_start_again() {
        assert_eq!(next("1.4.2", Bump::Major).unwrap()["version"], "2.0.0");
        assert_eq!(next("1.4.2", Bump::Minor).unwrap()["version"], "1.5.0");
        assert_eq!(next("1.4.2", Bump::Patch).unwrap()["version"], "1.4.3");
    }

    #[test]
    fn what_is_no_version_fails() {
        let failure = next("1.x", Bump::Patch).unwrap_err();
        assert_eq!(failure.reason, "InvalidVersion");
    }
}
