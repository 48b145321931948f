use fastrand::Rng;
use setpoint_sdk::prelude::*;

use super::simulation::{Simulation, followed};

#[test]
fn whatever_happens_traffic_has_somewhere_to_go_and_the_planner_settles() {
    for seed in 0..20 {
        let (mut random, mut sim) = (Rng::with_seed(seed), Simulation::new(followed()));
        for step in 0..50 {
            disturb(&mut sim, &mut random, step);
            for _ in 0..random.usize(..3) {
                checked_pass(&mut sim, seed);
                let keys: Vec<_> = sim
                    .objects
                    .keys()
                    .filter(|_| random.u8(..4) > 0)
                    .cloned()
                    .collect();
                keys.iter().for_each(|key| sim.realize(key));
            }
        }
        sim.head = Some("last".into());
        sim.edit("suspended", json!(false));
        sim.edit("canary", Value::Null);
        sim.edit("env", json!({"MODE": "ok", "LAST": true}));
        sim.settle();
        assert_eq!(sim.ready().status, Truth::True, "seed {seed}");
        assert_eq!(sim.status()["commit"], "last", "seed {seed}");
        assert_eq!(
            sim.status()["replicas"],
            sim.names("Instance").len(),
            "seed {seed}"
        );
    }
}

fn disturb(sim: &mut Simulation, random: &mut Rng, step: u32) {
    let any = |kind, random: &mut Rng| random.choice(sim.names(kind));
    let (deploy, instance) = (any("Deploy", random), any("Instance", random));
    match (random.u8(..24), deploy, instance) {
        (0 | 1, ..) => sim.set_mode(
            random
                .choice(["ok", "fine", "site", "nobuild", "crash", "hang"])
                .unwrap(),
        ),
        (2, ..) => sim.edit("replicas", json!(random.u8(..4))),
        (3, ..) => sim.head = (random.u8(..4) > 0).then(|| format!("c{step}")),
        (4, ..) => sim.request(&format!("manual-{step}"), json!({})),
        (5, Some(deploy), _) => sim.request(&format!("back-{step}"), json!({"rollbackTo": deploy})),
        (6, Some(deploy), _) => drop(sim.objects.remove(&format!("Deploy/{deploy}"))),
        (7 | 8, _, Some(name)) => sim.report(
            &format!("Instance/{name}"),
            random.choice([Truth::False, Truth::Unknown]).unwrap(),
        ),
        (10, ..) => sim.request(&format!("again-{step}"), json!({"trigger": "restart"})),
        (11, ..) => sim.edit("suspended", json!(random.u8(..3) == 0)),
        (12, Some(deploy), _) => {
            let record = sim.objects.get_mut(&format!("Deploy/{deploy}")).unwrap();
            record["metadata"]["annotations"] = json!({paas_kinds::CANCEL: "true"});
        }
        (13, ..) => sim.edit("canary", json!({"weight": random.choice([10, 50, 100])})),
        (9, ..) => sim.now += random.u64(..70_000),
        _ => {}
    }
}

fn checked_pass(sim: &mut Simulation, seed: u64) {
    let route = |sim: &Simulation| {
        sim.objects
            .get("Route/shop")
            .map_or(Value::Null, |route| route["spec"].clone())
    };
    let targets = |route: &Value| -> Vec<String> {
        let instances = route["instances"]
            .as_array()
            .into_iter()
            .flatten()
            .map(|name| format!("Instance/{}", name.as_str().unwrap()));
        instances
            .chain(
                route["site"]["build"]
                    .as_str()
                    .map(|name| format!("Build/{name}")),
            )
            .collect()
    };
    let before = route(sim);
    let mut serving = [targets(&sim.gateway), targets(&sim.gateway["canary"])].concat();
    serving.retain(|key| sim.objects.contains_key(key));
    sim.pass();

    let (after, live) = (route(sim), sim.status()["liveDeploy"].clone());
    assert!(
        live.is_null() || serving.iter().all(|key| sim.objects.contains_key(key)),
        "seed {seed}: dropped while routed"
    );
    if after["deploy"] != before["deploy"] && after["deploy"] != live {
        assert!(
            targets(&after).iter().all(|key| sim.is_ready(key)),
            "seed {seed}: routed while unhealthy"
        );
    }
    if sim.ready().status == Truth::True && !live.is_null() {
        assert!(
            sim.gateway["deploy"] == live
                && targets(&sim.gateway).iter().all(|key| sim.is_ready(key)),
            "seed {seed}: ready but not serving"
        );
    }
    let phases: Vec<_> = sim
        .names("Deploy")
        .iter()
        .map(|name| sim.deploy(name)["phase"].clone())
        .collect();
    let count = |wanted: &[&str]| {
        phases
            .iter()
            .filter(|phase| wanted.iter().any(|name| *phase == name))
            .count()
    };
    assert!(
        count(&["Live"]) <= 1 && count(&["Queued", "Building", "Starting", "Canary"]) <= 1,
        "seed {seed}: {phases:?}"
    );

    if !sim.pass() {
        let answer = sim.answer.clone();
        sim.now += 1;
        assert!(
            !sim.pass() && sim.answer == answer,
            "seed {seed}: a pass with nothing new changed something"
        );
    }
}
