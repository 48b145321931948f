//! The calling side.

use std::io;
use std::path::Path;
use std::sync::{Arc, OnceLock, Weak};
use std::time::Duration;

use futures::FutureExt;
use http::StatusCode;
use http::header::{CONNECTION, UPGRADE};
use setpoint_engine::{Engine, MasterKey, Messenger};
use setpoint_machine::Dial;
use setpoint_outbound::cause;
use tokio::net::UnixStream;

pub(crate) const QUESTIONS: &str = "/replica/questions";
pub(crate) const MACHINE: &str = "/replica/machine";
pub(crate) const PROTOCOL: &str = "setpoint-machine";

pub struct Peers {
    pub(crate) client: reqwest::Client,
    /// Only those who have the master key can make it.
    pub(crate) token: String,
    /// The name of the replica that has the machine and the hosted repositories.
    pub(crate) home: String,
    pub(crate) engine: OnceLock<Weak<Engine>>,
}

impl Peers {
    /// `ca` is the PEM file of the CA that signs every replica's certificate.
    pub fn new(key: &MasterKey, ca: &Path, home: String) -> Arc<Self> {
        let client = reqwest::Client::builder()
            .tls_backend_preconfigured(setpoint_outbound::tls(Some(ca)))
            .http1_only()
            .no_proxy()
            .redirect(reqwest::redirect::Policy::none())
            .connect_timeout(Duration::from_secs(5))
            .build()
            .expect("the settings are fixed and valid");
        Arc::new(Self {
            client,
            token: key.fingerprint(b"a replica"),
            home,
            engine: OnceLock::new(),
        })
    }

    /// The engine knows who is running, and where.
    pub fn look_up_in(&self, engine: &Arc<Engine>) {
        _ = self.engine.set(Arc::downgrade(engine));
    }

    pub fn messenger(self: &Arc<Self>) -> Messenger {
        let peers = self.clone();
        Box::new(move |url, question| {
            let request = peers.client.post(format!("{url}{QUESTIONS}"));
            let sent = request.bearer_auth(&peers.token).body(question).send();
            let answer = async { sent.await?.error_for_status()?.bytes().await };
            answer.map(|answer| answer.map_err(cause)).boxed()
        })
    }

    /// Reaches the home replica's machine process.
    pub fn dial(self: &Arc<Self>) -> Dial {
        let peers = self.clone();
        Arc::new(move || peers.clone().tunnel().boxed())
    }

    pub(crate) fn home_url(&self) -> Result<String, String> {
        let engine = self.engine.get().and_then(Weak::upgrade);
        let url = engine.and_then(|engine| engine.replica_url(&self.home));
        url.ok_or_else(|| format!("the home replica {} is not running: start it", self.home))
    }

    pub(crate) fn unanswered(&self, error: reqwest::Error) -> String {
        format!(
            "the home replica {} does not answer ({})",
            self.home,
            cause(error)
        )
    }

    async fn tunnel(self: Arc<Self>) -> io::Result<UnixStream> {
        let url = self.home_url().map_err(io::Error::other)?;
        let failed = |error| io::Error::other(self.unanswered(error));
        let request = (self.client.get(format!("{url}{MACHINE}")))
            .bearer_auth(&self.token)
            .header(CONNECTION, "upgrade")
            .header(UPGRADE, PROTOCOL);
        let response = request.send().await.map_err(failed)?;
        if response.status() != StatusCode::SWITCHING_PROTOCOLS {
            let (home, status) = (&self.home, response.status());
            return Err(io::Error::other(format!(
                "the home replica {home} answers {status}"
            )));
        }
        let mut far = response.upgrade().await.map_err(failed)?;
        let (near, mut middle) = UnixStream::pair()?;
        tokio::spawn(async move { tokio::io::copy_bidirectional(&mut middle, &mut far).await });
        Ok(near)
    }
}
