//! One route shared between two releases. An administrator writes the Route, as the planner would.

use super::*;

const TRIAL: &str = "namespaces/default/routes/trial";

#[test]
fn a_split_is_weighted_or_sticky_has_figures_outside_the_log_and_ends_at_its_threshold() {
    let server = Server::start();
    let (api, home) = (&server.api, &server.home);
    let [_, next] = ["shop", "next"].map(|name| steerable(home, name));
    let [mut spec, canary] = ["shop", "next"].map(|name| {
        api.get(&format!("namespaces/default/routes/{name}"))
            .expect(200)["spec"]
            .take()
    });
    spec["canary"] = canary;
    spec["canary"]["weight"] = 20.into();
    let route = json!({"apiVersion": "setpoint/v1", "kind": "Route", "spec": spec});
    let route = api.put(&format!("{TRIAL}?wait=Ready"), &route).expect(201);
    let site = Site::at(home, route["status"]["url"].as_str().unwrap());

    let taken = (0..100).filter(|_| site.text("/") == "next").count();
    assert_eq!(taken, 20);
    let counted = eventually("all are counted", || {
        let object = api.get(TRIAL).expect(200);
        let sides = &object["status"]["figures"]["traffic"];
        (sides[0]["requests"] == 80 && sides[1]["requests"] == 20).then_some(object)
    });
    assert_eq!(revision(&counted), revision(&route));
    let side = &counted["status"]["figures"]["traffic"][1];
    assert!(side["deploy"] == spec["canary"]["deploy"] && side["errorRate"] == 0.0);
    assert!(side["weight"] == 20 && side["latencyMs"]["p50"].as_f64().unwrap() > 0.0);

    let sticky = json!({"weight": 50, "header": "X-User", "cookie": "side"});
    set(api, TRIAL, json!({"canary": sticky}));
    assert_eq!(ask(&site, "/", &[("x-user", "always")]).text, "next");
    assert_eq!(
        ask(&site, "/", &[("cookie", "a=b; side=never")]).text,
        "shop"
    );
    let mut sides = std::collections::HashSet::new();
    for user in 0..20 {
        let as_user = || ask(&site, "/", &[("x-user", &user.to_string())]).text;
        let side = as_user();
        assert!(as_user() == side && as_user() == side);
        sides.insert(side);
        let first = site.get("/");
        let cookie = first.headers["set-cookie"].to_str().unwrap();
        let again = ask(&site, "/", &[("cookie", cookie.split(';').next().unwrap())]);
        assert!(again.text == first.text && !again.headers.contains_key("set-cookie"));
    }
    assert_eq!(sides.len(), 2);

    let judged = json!({"header": null, "cookie": null, "maxErrorRate": 0.1, "minRequests": 10});
    assert!(set(api, TRIAL, json!({"canary": judged}))["breach"].is_null());
    next.get("/break");
    let failures = (0..100).filter(|_| site.get("/").status == 500).count();
    assert_eq!(failures, 10);
    let breached = eventually("the breach is reported", || {
        Some(status(api, TRIAL)).filter(|status| status["breach"].is_object())
    });
    assert_eq!(breached["breach"]["deploy"], spec["canary"]["deploy"]);
    let message = breached["breach"]["message"].as_str().unwrap();
    assert_says(message, &["10 of its last 10", "10%"]);

    let ended = set(api, TRIAL, json!({"canary": null}));
    assert!(ended["breach"].is_null());
    until("the figures are gone", || {
        status(api, TRIAL)["figures"].is_null()
    });
}
