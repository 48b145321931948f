//! Runs git on a hosted repository, with our configuration and no other.

use std::path::PathBuf;
use std::pin::pin;
use std::process::{Output, Stdio};
use std::time::Duration;

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::process::{Child, Command};

use super::packets::{FLUSH, packet, read_lines};
use super::request::{NO_COMMIT, Push, Update};
use crate::Error;

/// Where pushed objects are held until admission has spoken. No client sees these refs.
const INCOMING: &str = "refs/incoming/";
const UNPACK_TIME: Duration = Duration::from_secs(600);

#[derive(Clone)]
pub struct Git {
    pub folder: PathBuf,
    pub config: PathBuf,
}

impl Git {
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut git = Command::new("git");
        git.args(arguments)
            .current_dir(&self.folder)
            .env_clear()
            .envs(std::env::var_os("PATH").map(|path| ("PATH", path)))
            .env("GIT_CONFIG_GLOBAL", &self.config)
            .envs([
                ("GIT_DIR", "."),
                ("GIT_CONFIG_NOSYSTEM", "1"),
                ("LC_ALL", "C"),
            ])
            // A small pack can ask for an object of any size.
            .env("GIT_ALLOC_LIMIT", "1g")
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        git
    }

    pub async fn run(&self, arguments: &[&str]) -> Result<String, Error> {
        let output = succeeded(self.command(arguments).output().await?)?;
        Ok(String::from_utf8_lossy(&output).into())
    }

    /// Branches and tags, each as `ID NAME`.
    pub async fn refs(&self) -> Result<String, Error> {
        self.run(&[
            "for-each-ref",
            "--format=%(objectname) %(refname)",
            "refs/heads",
            "refs/tags",
        ])
        .await
    }

    /// Checks and stores a push's objects, and moves none of its refs.
    pub async fn receive(&self, push: &Push, pack: std::fs::File) -> Result<(), Error> {
        let mut tips: Vec<_> = push
            .updates
            .iter()
            .map(|update| update.new.as_str())
            .collect();
        tips.retain(|tip| *tip != NO_COMMIT);
        tips.sort_unstable();
        tips.dedup();
        self.drop_incoming().await?;
        let shallow = push.shallow.iter().map(|id| format!("shallow {id}"));
        let commands = tips
            .iter()
            .map(|tip| format!("{NO_COMMIT} {tip} {INCOMING}{tip}\0 report-status"));
        let mut head: Vec<u8> = shallow.chain(commands).flat_map(packet).collect();
        head.extend(FLUSH);
        let input = head.as_slice().chain(tokio::fs::File::from_std(pack));
        let output = self
            .feed(&["receive-pack", "--stateless-rpc", "."], input)
            .await?;
        let report = read_lines(&mut output.stdout.as_slice(), u64::MAX).unwrap_or_default();
        let fault = report
            .iter()
            .find(|line| *line != "unpack ok" && !line.starts_with("ok "));
        if output.status.success() && fault.is_none() {
            return Ok(());
        }
        let cause = complaint(&output).or(fault.cloned()).unwrap_or_default();
        Err(Error::Refused(format!(
            "the pushed objects are unsound: {cause}"
        )))
    }

    /// Whether the update changes a file that these pathspecs match. With none, or with nothing to compare, it does.
    pub async fn touches(&self, update: &Update, pathspecs: &[String]) -> bool {
        if pathspecs.is_empty() || update.old == NO_COMMIT {
            return true;
        }
        let mut arguments = vec!["diff-tree", "-r", "--quiet", &update.old, &update.new, "--"];
        arguments.extend(pathspecs.iter().map(String::as_str));
        self.run(&arguments).await.is_err()
    }

    pub async fn drop_incoming(&self) -> Result<(), Error> {
        let commands = self
            .run(&["for-each-ref", "--format=delete %(refname)", INCOMING])
            .await?;
        if !commands.is_empty() {
            succeeded(
                self.feed(&["update-ref", "--stdin"], commands.as_bytes())
                    .await?,
            )?;
        }
        Ok(())
    }

    /// Locks the refs and checks that they can move.
    pub async fn prepare(&self, updates: &[Update]) -> Result<Prepared, Error> {
        let mut child = self.command(&["update-ref", "--stdin", "-z"]).spawn()?;
        let update = |Update { old, new, name }: &Update| format!("update {name}\0{new}\0{old}\0");
        let script = format!(
            "{}prepare\0",
            updates.iter().map(update).collect::<String>()
        );
        if ask(&mut child, &script).await == "prepare: ok\n" {
            return Ok(Prepared(child));
        }
        let cause = complaint(&child.wait_with_output().await?);
        Err(Error::Refused(cause.unwrap_or_default()))
    }

    async fn feed(
        &self,
        arguments: &[&str],
        mut input: impl AsyncRead + Unpin,
    ) -> Result<Output, Error> {
        let mut child = self.command(arguments).process_group(0).spawn()?;
        let group = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
        let mut stdin = child.stdin.take().expect("it is piped");
        // Git stops reading when it has a complaint, which says more than the broken pipe.
        let feeding = async move { _ = tokio::io::copy(&mut input, &mut stdin).await };
        let mut work = pin!(async { tokio::join!(child.wait_with_output(), feeding).0 });
        if let Ok(output) = tokio::time::timeout(UNPACK_TIME, &mut work).await {
            return Ok(output?);
        }
        group
            .into_iter()
            .for_each(|group| _ = kill_process_group(group, Signal::KILL));
        Err(Error::TooLarge(format!(
            "the push takes over {UNPACK_TIME:?} to check: send less at a time"
        )))
    }
}

/// Refs that are about to move. If this is dropped, or the server dies, git leaves them as they were.
pub struct Prepared(Child);

impl Prepared {
    pub async fn commit(mut self) -> Result<(), Error> {
        ask(&mut self.0, "commit\0").await;
        succeeded(self.0.wait_with_output().await?).map(drop)
    }

    pub async fn abort(mut self) {
        _ = self.0.wait().await;
    }
}

/// The line that git answers with, which is empty if it has ended instead.
async fn ask(child: &mut Child, script: &str) -> String {
    let mut answer = String::new();
    if let (Some(input), Some(output)) = (&mut child.stdin, &mut child.stdout) {
        _ = input.write_all(script.as_bytes()).await;
        _ = BufReader::new(output).read_line(&mut answer).await;
    }
    answer
}

fn succeeded(output: Output) -> Result<Vec<u8>, Error> {
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(Error::Git(
            complaint(&output).unwrap_or(output.status.to_string()),
        )),
    }
}

fn complaint(output: &Output) -> Option<String> {
    let text = String::from_utf8_lossy(&output.stderr);
    let cause = text.lines().find_map(|line| {
        line.strip_prefix("error: ")
            .or(line.strip_prefix("fatal: "))
    });
    cause.map(Into::into)
}
