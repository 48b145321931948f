//! The workloads' name server: `NAME`, `NAME.NAMESPACE.svc` and `host.svc` are ours, and the rest is passed on.

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use tokio::net::UdpSocket;

use crate::machine::Machine;
use crate::workload::{HOST, Member};

/// slirp4netns passes this on to the host's resolver.
const UPSTREAM: (Ipv4Addr, u16) = (Ipv4Addr::new(198, 19, 255, 3), 53);
const UPSTREAM_TIME: Duration = Duration::from_secs(5);
const MAX_MESSAGE: usize = 4096;
const HEADER: usize = 12;
const TTL_SECONDS: u8 = 30;
const TYPE_A: u16 = 1;
const SERVER_FAILURE: u8 = 2;
const NO_SUCH_NAME: u8 = 3;

struct Query {
    /// In lower case.
    labels: Vec<String>,
    kind: u16,
    /// The header and the question, with which an answer starts.
    start: Vec<u8>,
}

impl Query {
    fn parse(message: &[u8]) -> Option<Self> {
        let header = message.get(..HEADER)?;
        // A standard query with one question.
        if header[2] & 0xf8 != 0 || header[4..6] != [0, 1] {
            return None;
        }
        let (mut labels, mut at) = (Vec::new(), HEADER);
        while let length @ 1.. = usize::from(*message.get(at)?) {
            let label = message
                .get(at + 1..at + 1 + length)
                .filter(|_| length < 64)?;
            labels.push(String::from_utf8_lossy(label).to_ascii_lowercase());
            at += 1 + length;
        }
        let start = message.get(..at + 5)?.to_vec();
        Some(Self {
            labels,
            kind: u16::from_be_bytes([start[at + 1], start[at + 2]]),
            start,
        })
    }

    fn answer(self, found: Result<Ipv4Addr, u8>) -> Vec<u8> {
        let address = found.ok().filter(|_| self.kind == TYPE_A);
        let mut message = self.start;
        // An authoritative answer, from a server that also recurses.
        message[2] = 0x84 | message[2] & 1;
        message[3] = 0x80 | found.err().unwrap_or(0);
        message[6..HEADER].copy_from_slice(&[0, address.is_some().into(), 0, 0, 0, 0]);
        if let Some(address) = address {
            // The question's name, type A, class IN, the TTL and the length.
            message.extend([0xc0, HEADER as u8, 0, 1, 0, 1, 0, 0, 0, TTL_SECONDS, 0, 4]);
            message.extend(address.octets());
        }
        message
    }
}

pub async fn serve(machine: Arc<Machine>) -> io::Result<()> {
    let socket = Arc::new(UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 53)).await?);
    let mut buffer = vec![0; MAX_MESSAGE];
    loop {
        let Ok((length, asker)) = socket.recv_from(&mut buffer).await else {
            continue;
        };
        let member = machine.launcher.zones.member(asker.ip());
        let Some((query, member)) = Query::parse(&buffer[..length]).zip(member) else {
            continue;
        };
        if let Some(found) = look_up(&machine, &member, &query.labels) {
            let answer = query.answer(found.ok_or(NO_SUCH_NAME));
            let _ = socket.try_send_to(&answer, asker);
        } else if let Ok(seat) = member.seats.try_acquire_owned() {
            let passed = pass_on(socket.clone(), asker, buffer[..length].to_vec(), query);
            tokio::spawn(async move {
                passed.await;
                drop(seat);
            });
        }
    }
}

/// None for a name that is not ours to answer. One that the asker may not reach does not exist.
fn look_up(machine: &Machine, asker: &Member, labels: &[String]) -> Option<Option<Ipv4Addr>> {
    let mut zones = machine.launcher.zones.lock();
    let (ns, name) = match Vec::from_iter(labels.iter().map(String::as_str))[..] {
        [name] => (asker.ns.as_str(), name),
        [name, ns, "svc"] => (ns, name),
        ["host", "svc"] => {
            let opened = zones.tenancy(&asker.ns, &asker.owner).opened;
            return Some(opened.iter().any(|to| to.range.is_none()).then_some(HOST));
        }
        [.., "svc"] => return Some(None),
        _ => return zones.is_sealed(asker).then_some(None),
    };
    let exists = |name: &str| machine.names.has(ns, name);
    let is_visible = exists(name) && zones.admits(asker, ns, name, None);
    Some(
        is_visible
            .then(|| zones.address(ns, name, exists))
            .flatten(),
    )
}

async fn pass_on(socket: Arc<UdpSocket>, asker: SocketAddr, message: Vec<u8>, query: Query) {
    let exchange = async {
        let upstream = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0)).await?;
        upstream.connect(UPSTREAM).await?;
        upstream.send(&message).await?;
        let mut answer = Vec::with_capacity(MAX_MESSAGE);
        upstream.recv_buf(&mut answer).await?;
        io::Result::Ok(answer)
    };
    let answer = match tokio::time::timeout(UPSTREAM_TIME, exchange).await {
        Ok(Ok(answer)) => answer,
        _ => query.answer(Err(SERVER_FAILURE)),
    };
    let _ = socket.try_send_to(&answer, asker);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_question_is_read() {
        let message = b"\0\x07\x01\0\0\x01\0\0\0\0\0\0\x02Db\x04shop\x03svc\0\0\x01\0\x01";
        assert_eq!(Query::parse(message).unwrap().labels, ["db", "shop", "svc"]);
        assert!((0..message.len()).all(|length| Query::parse(&message[..length]).is_none()));
    }
}
