//! A short name for a value's content.

use serde::Serialize;

/// FNV-1a of the value's JSON. It only tells one spec of an object from the next, so it need not
/// resist an attacker. A new field must be skipped while unset, or an upgrade would redeploy.
pub fn fingerprint(value: &impl Serialize) -> String {
    let json = serde_json::to_vec(value).expect("the kinds have only string keys");
    let hash = json.iter().fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| {
        (hash ^ u64::from(*byte)).wrapping_mul(0x0100_0000_01b3)
    });
    format!("{hash:016x}")
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;
    use crate::Template;

    #[test]
    fn a_specs_fingerprint_is_the_same_in_every_release() {
        let template: Template = from_value(json!({"source": {"hosted": {}}})).unwrap();
        assert_eq!(fingerprint(&template), "578f486dc946bd61");
    }
}
