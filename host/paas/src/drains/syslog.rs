//! RFC 5424 messages, each led by its length as RFC 5425 and RFC 6587 have it.

use std::io::{self, ErrorKind};
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

use setpoint_model::Egress;
use setpoint_outbound::SyslogServer;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::time::timeout;

use crate::lines::{Line, Source};

/// Facility "user", severity "informational".
const PRIORITY: u8 = 14;
/// With the enterprise number that RFC 5612 reserves for those who have none.
const ELEMENT: &str = "setpoint@32473";
/// Syslog acknowledges nothing. A server that is going down, or refuses the lines, hangs up about this soon.
const LINGER: Duration = Duration::from_millis(50);

pub fn message(namespace: &str, line: &Line, token: Option<&str>) -> String {
    let source = match line.source {
        Source::Build => "build",
        Source::App => "app",
        Source::Job => "job",
        Source::Request => "request",
        Source::Platform => "platform",
    };
    let field = |text: &str, most: usize| match &text[..text.floor_char_boundary(most)] {
        "" => "-".to_owned(),
        text => text.to_owned(),
    };
    let parameters = [
        ("deploy", Some(&*line.deploy)),
        ("cursor", Some(&*line.cursor)),
        ("token", token),
    ];
    let parameter = |(name, value): (&str, Option<&str>)| {
        let escape = |value: String, special| value.replace(special, &format!("\\{special}"));
        let value = ['\\', '"', ']'].into_iter().fold(value?.into(), escape);
        Some(format!(" {name}=\"{value}\""))
    };
    let message = format!(
        "<{PRIORITY}>1 {:.6} {}.{namespace} {} {} {source} [{ELEMENT}{}] {}",
        line.time,
        line.service,
        field(&line.service, 48),
        field(line.job.as_ref().unwrap_or(&line.instance), 128),
        String::from_iter(parameters.into_iter().filter_map(parameter)),
        line.text,
    );
    format!("{} {message}", message.len())
}

trait Stream: AsyncRead + AsyncWrite + Send + Sync + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Sync + Unpin> Stream for T {}

pub struct Connection {
    stream: Box<dyn Stream>,
    socket: RawFd,
}

impl Connection {
    /// Returns once the server's host has all the bytes, and the server has stayed on the line.
    pub async fn send(
        mut kept: Option<Self>,
        server: &SyslogServer,
        egress: Egress,
        frames: &[u8],
    ) -> io::Result<Self> {
        if let Some(connection) = &mut kept
            && connection.stays_for(Duration::ZERO).await.is_err()
        {
            kept = None;
        }
        let mut connection = match kept {
            Some(connection) => connection,
            None => Self::open(server, egress).await?,
        };
        connection.stream.write_all(frames).await?;
        connection.stream.flush().await?;
        loop {
            let has_arrived = connection.unacknowledged()? == 0;
            connection.stays_for(LINGER).await?;
            if has_arrived {
                return Ok(connection);
            }
        }
    }

    async fn open(server: &SyslogServer, egress: Egress) -> io::Result<Self> {
        let plain = server.connect(egress).await?;
        let socket = plain.as_raw_fd();
        let stream: Box<dyn Stream> = match server.has_tls {
            true => Box::new(server.secure(plain).await?),
            false => Box::new(plain),
        };
        Ok(Self { stream, socket })
    }

    async fn stays_for(&mut self, time: Duration) -> io::Result<()> {
        match timeout(time, self.stream.read(&mut [0; 256])).await {
            Err(_) => Ok(()),
            Ok(Ok(1..)) => Err(io::Error::other("it answers, which no syslog server does")),
            Ok(Err(error)) if error.kind() != ErrorKind::UnexpectedEof => Err(error),
            Ok(_) => Err(io::Error::other("it closed the connection")),
        }
    }

    #[allow(unsafe_code)]
    fn unacknowledged(&self) -> io::Result<libc::c_int> {
        let mut bytes: libc::c_int = 0;
        // SAFETY: `stream` keeps the socket open, and this request writes one int.
        match unsafe { libc::ioctl(self.socket, libc::TIOCOUTQ, &raw mut bytes) } {
            0 => Ok(bytes),
            _ => Err(io::Error::last_os_error()),
        }
    }
}
