//! One patch: the value that it makes, and where and how that is written.

use function_fields::{Merge, Path};
use setpoint_sdk::prelude::*;

use crate::input::given;
use crate::printf::sprintf;
use crate::transform::{Transform, whole_numbers};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
pub struct Patch {
    pub r#type: PatchType,
    from_field_path: Option<String>,
    /// By default, `fromFieldPath`.
    to_field_path: Option<String>,
    combine: Option<Combine>,
    pub patch_set_name: Option<String>,
    transforms: Vec<Transform>,
    policy: Option<Policy>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize, JsonSchema)]
pub enum PatchType {
    #[default]
    FromCompositeFieldPath,
    ToCompositeFieldPath,
    FromEnvironmentFieldPath,
    ToEnvironmentFieldPath,
    CombineFromComposite,
    CombineToComposite,
    CombineFromEnvironment,
    CombineToEnvironment,
    PatchSet,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Combine {
    #[schemars(length(min = 1))]
    variables: Vec<Variable>,
    #[serde(rename = "strategy")]
    _strategy: Strategy,
    string: Format,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
struct Variable {
    from_field_path: String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Strategy {
    String,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Format {
    fmt: String,
    // Crossplane has no such field, but published Compositions copy it from the string transform.
    #[serde(rename = "type")]
    _type: Option<FormatType>,
}

#[derive(Deserialize, JsonSchema)]
enum FormatType {
    Format,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct Policy {
    from_field_path: Need,
    to_field_path: Option<Placement>,
    /// The older way to say `toFieldPath`.
    merge_options: Option<MergeOptions>,
}

#[derive(Default, PartialEq, Deserialize, JsonSchema)]
enum Need {
    #[default]
    Optional,
    Required,
}

#[derive(Deserialize, JsonSchema)]
enum Placement {
    Replace,
    MergeObjects,
    MergeObjectsAppendArrays,
    ForceMergeObjects,
    ForceMergeObjectsAppendArrays,
    MergeObject,
    AppendArray,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "camelCase")]
struct MergeOptions {
    keep_map_values: bool,
    append_slice: bool,
}

#[derive(Clone, Copy)]
pub enum Source<'a> {
    Stored(&'a Object),
    Environment(&'a Value),
}

pub enum Made<'a> {
    Value(Value),
    /// The source has nothing at this path.
    Absent(&'a str),
}

impl Patch {
    pub fn is_required(&self) -> bool {
        (self.policy.as_ref()).is_some_and(|policy| policy.from_field_path == Need::Required)
    }

    pub fn make(&self, source: Source) -> Result<Made<'_>, String> {
        use PatchType::*;
        let read = |path: &str| match source {
            Source::Stored(object) => Path::parse(path)?.read(object),
            Source::Environment(root) => Ok(Path::parse(path)?.get(root)?.cloned()),
        };
        let mut value = match self.r#type {
            CombineFromComposite
            | CombineToComposite
            | CombineFromEnvironment
            | CombineToEnvironment => {
                let combine = given(&self.combine, "combine")?;
                let mut values = Vec::new();
                for Variable { from_field_path } in &combine.variables {
                    match read(from_field_path)? {
                        Some(value) => values.push(value),
                        None => return Ok(Made::Absent(from_field_path)),
                    }
                }
                sprintf(&combine.string.fmt, &values).into()
            }
            _ => {
                let path = given(&self.from_field_path, "fromFieldPath")?;
                match read(path)? {
                    Some(value) => value,
                    None => return Ok(Made::Absent(path)),
                }
            }
        };
        for (index, transform) in self.transforms.iter().enumerate() {
            value = (transform.apply(value))
                .map_err(|cause| format!("transforms[{index}]: {cause}"))?;
        }
        whole_numbers(&mut value);
        Ok(Made::Value(value))
    }

    pub fn target(&self) -> Result<Path<'_>, String> {
        let path = self
            .to_field_path
            .as_ref()
            .or(self.from_field_path.as_ref());
        Ok(Path::parse(given(&path, "toFieldPath")?)?)
    }

    pub fn write(&self, root: &mut Value, value: Value) -> Result<(), String> {
        let merge = self.policy.as_ref().map_or(Merge::Replace, Policy::merge);
        Ok(self.target()?.set(root, value, merge)?)
    }

    /// Its fields, for a message.
    pub fn describe(&self) -> String {
        match (&self.from_field_path, &self.to_field_path) {
            (Some(from), Some(to)) => format!(" ({from} to {to})"),
            (Some(from), None) => format!(" ({from})"),
            (None, Some(to)) => format!(" (to {to})"),
            (None, None) => String::new(),
        }
    }
}

impl Policy {
    fn merge(&self) -> Merge {
        use Placement::*;
        let (keep, append) = match (&self.to_field_path, &self.merge_options) {
            (Some(Replace), _) | (None, None) => return Merge::Replace,
            (Some(MergeObjects | MergeObject), _) => (true, false),
            (Some(MergeObjectsAppendArrays), _) => (true, true),
            (Some(ForceMergeObjects), _) => (false, false),
            (Some(ForceMergeObjectsAppendArrays | AppendArray), _) => (false, true),
            (None, Some(options)) => (options.keep_map_values, options.append_slice),
        };
        Merge::Deep { keep, append }
    }
}
