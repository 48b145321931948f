//! What is kept of finished requests.

use tokio::io::AsyncWriteExt;

use crate::apps::Scripted;
use crate::fixture::{HOST, Site, read_until};

#[tokio::test]
async fn a_request_is_recorded_once_when_its_answer_ends_or_its_client_leaves() {
    let (site, app) = (Site::start(), Scripted::start().await);
    let [upstream] = site.route([app.address()]);
    let request = format!("DELETE /a?secret HTTP/1.1\r\nhost: {HOST}\r\n\r\n");
    let mut client = site.open(&request).await;
    let (mut app, _) = app.accept().await;
    let start = b"HTTP/1.1 202 OK\r\ncontent-length: 6\r\n\r\none";
    app.write_all(start).await.unwrap();
    read_until(&mut client, "\r\none").await;
    assert_eq!(upstream.in_flight(), 1);
    assert_eq!(site.gateway.take_requests().iter().count(), 0);
    app.write_all(b"two").await.unwrap();
    site.gateway.requests_waiting().await;

    client.write_all(request.as_bytes()).await.unwrap();
    read_until(&mut app, "\r\n\r\n").await;
    drop(client);
    upstream.drained().await;
    let taken = site.gateway.take_requests();
    let ends = Vec::from_iter(taken.iter().map(|it| (it.status, it.bytes)));
    assert_eq!(ends, [(202, 6), (499, 0)]);
    for it in taken.iter() {
        let texts = [
            it.namespace,
            it.route,
            it.host,
            it.upstream,
            it.method,
            it.path,
        ];
        assert_eq!(texts, ["team", "web", HOST, "app", "DELETE", "/a"]);
    }
}
