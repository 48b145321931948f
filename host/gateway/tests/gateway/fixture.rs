//! A running gateway, and clients that trust only its CA.

use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use bytes::Bytes;
use http::{Request, Response};
use http_body_util::BodyExt;
use hyper::client::conn::http2;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls::{ClientConfig, RootCertStore};
use setpoint_gateway::{Authority, Gateway, Route, Target, Upstream};
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use tokio_rustls::client::TlsStream;

pub const HOST: &str = "web.team.localhost";

pub struct Site {
    pub gateway: Gateway,
    pub http: SocketAddr,
    pub https: SocketAddr,
    pub data: TempDir,
}

impl Site {
    pub fn start() -> Self {
        let data = tempfile::tempdir().unwrap();
        let gateway = Gateway::new(Authority::open(&data).unwrap(), "localhost");
        let [http, https] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
        let site = Self {
            gateway: gateway.clone(),
            http: http.local_addr().unwrap(),
            https: https.local_addr().unwrap(),
            data,
        };
        tokio::spawn(async move { gateway.serve(http, https).await });
        site
    }

    /// Routes `HOST` to these apps, as healthy.
    pub fn route<const N: usize>(&self, apps: [SocketAddr; N]) -> [Arc<Upstream>; N] {
        let upstreams = apps.map(|address| Upstream::new("app", address));
        upstreams
            .iter()
            .for_each(|upstream| upstream.set_healthy(true));
        self.serve(Target::Upstreams(upstreams.to_vec()));
        upstreams
    }

    pub fn serve(&self, target: Target) {
        let route = Route::new("team", "web", target);
        self.gateway.set_route(HOST, route.into(), None);
    }

    #[expect(deprecated, reason = "ring is the one provider in the tree")]
    pub async fn connect(
        &self,
        name: &str,
        protocol: &str,
    ) -> std::io::Result<TlsStream<TcpStream>> {
        let mut roots = RootCertStore::empty();
        roots
            .add(CertificateDer::from_pem_file(self.data.path().join("ca.pem")).unwrap())
            .unwrap();
        let mut config = ClientConfig::builder()
            .with_root_certificates(roots)
            .with_no_client_auth();
        config.alpn_protocols = vec![protocol.into()];
        let stream = TcpStream::connect(self.https).await?;
        stream.set_nodelay(true)?;
        TlsConnector::from(Arc::new(config))
            .connect(ServerName::try_from(name.to_owned()).unwrap(), stream)
            .await
    }

    /// Sends these bytes as they are, and leaves the connection open.
    pub async fn open(&self, bytes: &str) -> TlsStream<TcpStream> {
        let mut stream = self.connect("localhost", "http/1.1").await.unwrap();
        stream.write_all(bytes.as_bytes()).await.unwrap();
        stream
    }

    /// One HTTP/1.1 exchange, as text. `head` has its lines parted by `\n`.
    pub async fn exchange(&self, head: &str) -> String {
        let head = head.replace('\n', "\r\n");
        let mut answer = String::new();
        self.open(&format!("{head}\r\nconnection: close\r\n\r\n"))
            .await
            .read_to_string(&mut answer)
            .await
            .unwrap();
        answer
    }

    pub async fn client(&self) -> Client {
        let stream = TokioIo::new(self.connect("localhost", "h2").await.unwrap());
        let (sender, connection) = http2::handshake(TokioExecutor::new(), stream)
            .await
            .unwrap();
        tokio::spawn(connection);
        Client(sender)
    }
}

/// Speaks HTTP/2 to `HOST`.
pub struct Client(http2::SendRequest<String>);

impl Client {
    pub async fn send(
        &mut self,
        method: &str,
        path: &str,
        headers: &[(&str, &str)],
        body: &str,
    ) -> Response<Bytes> {
        let request = Request::builder()
            .method(method)
            .uri(format!("https://{HOST}{path}"));
        let request = headers.iter().fold(request, |request, (name, value)| {
            request.header(*name, *value)
        });
        let (head, body) = self
            .0
            .send_request(request.body(body.into()).unwrap())
            .await
            .unwrap()
            .into_parts();
        Response::from_parts(head, body.collect().await.unwrap().to_bytes())
    }

    pub async fn get(&mut self, path: &str) -> Response<Bytes> {
        self.send("GET", path, &[], "").await
    }
}

pub fn text(response: &Response<Bytes>) -> &str {
    std::str::from_utf8(response.body()).unwrap()
}

/// Reads up to and including `end`, or to the end of the stream.
pub async fn read_until(stream: &mut (impl AsyncRead + Unpin), end: &str) -> String {
    let mut text = String::new();
    while !text.ends_with(end)
        && let Ok(byte) = stream.read_u8().await
    {
        text.push(byte.into());
    }
    text
}
