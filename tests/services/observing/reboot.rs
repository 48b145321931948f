//! What returns when both processes have died, and the units that start them.

use std::process::Command;

use super::*;

#[test]
fn after_a_reboot_every_type_of_service_returns_with_its_log_and_no_rebuild() {
    let mut rig = Rig::start(&[]);
    let build = json!({"command": "echo compiling"});
    let of_type = |r#type: &str| json!({"type": r#type, "build": build});
    let web = rig.run("web", of_type("web"));
    let site = rig.run("site", of_type("static"));
    rig.run("private", of_type("private"));
    rig.run("worker", of_type("worker"));
    let mut cron = of_type("cron");
    cron["schedule"] = "0 0 1 1 *".into();
    cron["start"] = json!({"command": "echo tick"});
    rig.run("cron", cron);
    // Only what has reached the disk is trusted under another boot.
    let checkouts = rig.server.home.data_dir.join("machine/checkouts");
    let folders = || {
        std::fs::read_dir(&checkouts)
            .unwrap()
            .map(|it| it.unwrap().path())
    };
    until("the builds are flushed", || {
        folders().all(|folder| folder.join("flushed").exists())
    });
    for record in folders().map(|folder| folder.join("record.json")) {
        let mut content: Value = serde_json::from_slice(&std::fs::read(&record).unwrap()).unwrap();
        content["boot"] = "an earlier one".into();
        std::fs::write(record, content.to_string()).unwrap();
    }

    rig.reboot();
    let api = &rig.server.api;
    until("both sites answer", || answers(&web) && answers(&site));
    assert_eq!(site.text("/"), "a page");
    for name in ["web", "private", "worker"] {
        until(&format!("{name} has started again"), || {
            rig.texts(name, "source=app") == ["hello from the app"; 2]
        });
    }
    let job = json!({"metadata": {"name": "once"}, "spec": {"service": "cron"}});
    api.post("namespaces/default/jobs", &job).expect(201);
    until("the job has run", || {
        rig.texts("cron", "job=once").contains(&"tick".into())
    });
    assert_eq!(rig.lines("cron", "job=other").len(), 0);
    for name in ["web", "site", "private", "worker", "cron"] {
        await_condition(api, &service(name), "Ready", "True");
        let built = rig.texts(name, "source=build");
        assert_eq!(built, ["$ echo compiling", "compiling"], "{name}");
    }
    assert_eq!(deploy_count(api), 5);
}

#[test]
fn root_can_put_the_gateway_on_ports_80_and_443() {
    let home = Installation::new();
    let setpoint = home.command(&[]);
    let given = setpoint
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)));
    // In a network of its own, where those ports are free and privileged.
    let script = r#"PATH=$PATH:/usr/sbin; ip link set lo up
        "$0" up --http 127.0.0.1:80 --https 127.0.0.1:443 && ss -ltn; "$0" down"#;
    let mut unshare = Command::new("unshare");
    unshare.args(["-rn", "sh", "-c", script]).envs(given);
    let ran = Ran::from(unshare.arg(setpoint.get_program()).output().unwrap());
    assert_says(&format!("{ran:?}"), &["127.0.0.1:80 ", "127.0.0.1:443 "]);
}

#[test]
fn systemd_finds_no_fault_in_the_units() {
    let home = Installation::new();
    let units = [
        (
            "setpoint.service",
            include_str!("../../../systemd/setpoint.service"),
        ),
        (
            "setpoint-workloads.service",
            include_str!("../../../systemd/setpoint-workloads.service"),
        ),
    ];
    let files = units.map(|(name, text)| {
        home.file(
            name,
            text.replace("/usr/local/bin/setpoint", env!("CARGO_BIN_EXE_setpoint")),
        )
    });
    let verify = Command::new("systemd-analyze")
        .arg("verify")
        .args(files)
        .output();
    let Ok(output) = verify else {
        assert!(
            std::env::var_os("CI").is_none(),
            "systemd-analyze is missing"
        );
        return eprintln!("skipped: systemd-analyze is missing");
    };
    let ran = Ran::from(output);
    // It is new in systemd 254, which the manual asks for.
    let is_fault = |line: &&str| line.contains("setpoint") && !line.contains("DelegateSubgroup");
    assert_eq!(ran.stderr.lines().find(is_fault), None);
    ran.succeeds();
}
