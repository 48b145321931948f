//! A real forge, with the users `owner` and `stranger`.

use std::process::{Child, Command, Stdio};

use reqwest::Method;
use serde_json::Value;

use crate::harness::*;

const PASSWORD: &str = "a-long-password";

pub struct Gitea {
    process: Child,
    port: u16,
    client: reqwest::blocking::Client,
}

impl Gitea {
    /// None when it is not installed.
    pub fn start(home: &Installation) -> Option<Self> {
        if !has("gitea") {
            return None;
        }
        let port = free_port();
        let settings = include_str!("gitea.ini").replace("= PORT", &format!("= {port}"));
        let file = home.file(
            "gitea/app.ini",
            settings.replace(":PORT", &format!(":{port}")),
        );
        let gitea = |words: &str| {
            let mut command = Command::new("gitea");
            command.args([
                "--config",
                &file,
                "--work-path",
                file.trim_end_matches("/app.ini"),
            ]);
            command.args(words.split(' '));
            command
        };
        Ran::from(gitea("migrate").output().unwrap()).succeeds();
        for user in ["owner", "stranger"] {
            let words = format!(
                "admin user create --username {user} --password {PASSWORD} --email {user}@example.com --must-change-password=false"
            );
            Ran::from(gitea(&words).output().unwrap()).succeeds();
        }
        let forge = Self {
            process: gitea("web").stdout(Stdio::null()).spawn().unwrap(),
            port,
            client: http_client(&std::fs::read(home.data_dir.join("ca.pem")).unwrap())
                .build()
                .unwrap(),
        };
        until("Gitea answers", || {
            forge.client.get(forge.url("api/healthz")).send().is_ok()
        });
        Some(forge)
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://127.0.0.1:{}/{path}", self.port)
    }

    pub fn remote(&self, user: &str) -> String {
        let url = self.url(&format!("{user}/shop.git"));
        url.replace("://", &format!("://{user}:{PASSWORD}@"))
    }

    #[track_caller]
    pub fn call(&self, user: &str, method: Method, path: &str, body: Value) {
        let request = self
            .client
            .request(method, self.url(&format!("api/v1/{path}")));
        let answer = Answer::from(request.basic_auth(user, Some(PASSWORD)).json(&body));
        assert!(answer.status < 300, "{path}: {}", answer.text);
    }
}

impl Drop for Gitea {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
