use serde_json::json;
use setpoint_documents::{adopt, read_all};

#[test]
fn the_older_form_becomes_a_pipeline_once_under_either_api_version() {
    let specs = read_all(include_bytes!("files/older-compositions.yaml")).unwrap();
    for pair in specs.chunks(2) {
        for api_version in ["apiextensions.crossplane.io/v1", "setpoint/v1"] {
            let older =
                json!({"apiVersion": api_version, "kind": "Composition", "spec": pair[0].value});
            let adopted = adopt(older).unwrap();
            assert_eq!(adopted["spec"], pair[1].value);
            assert_eq!(adopt(adopted.clone()).unwrap(), adopted);
        }
    }
}
