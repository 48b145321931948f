use reqwest::Response;
use serde_json::Value;

use super::Client;
use crate::Error;

/// A streamed answer, a line at a time.
pub struct Lines {
    client: Client,
    response: Response,
    buffer: Buffer,
}

impl Lines {
    pub(crate) fn new(client: Client, response: Response) -> Self {
        Self {
            client,
            response,
            buffer: Buffer::default(),
        }
    }

    /// The next whole line, or `None` when the server has ended the answer.
    pub async fn next_line(&mut self) -> Result<Option<String>, Error> {
        loop {
            if let Some(line) = self.buffer.pop() {
                return Ok(Some(line));
            }
            match self.response.chunk().await {
                Ok(Some(chunk)) => self.buffer.push(&chunk),
                Ok(None) => return Ok(None),
                Err(error) => return Err(self.client.unreachable(&error)),
            }
        }
    }

    /// The next value of an NDJSON answer. Blank lines only keep the connection alive.
    pub async fn next_json(&mut self) -> Result<Option<Value>, Error> {
        while let Some(line) = self.next_line().await? {
            if !line.trim().is_empty() {
                return Ok(Some(serde_json::from_str(&line)?));
            }
        }
        Ok(None)
    }
}

#[derive(Default)]
struct Buffer {
    bytes: Vec<u8>,
    read: usize,
}

impl Buffer {
    fn push(&mut self, chunk: &[u8]) {
        self.bytes.drain(..std::mem::take(&mut self.read));
        self.bytes.extend_from_slice(chunk);
    }

    fn pop(&mut self) -> Option<String> {
        let rest = &self.bytes[self.read..];
        let line = &rest[..rest.iter().position(|&byte| byte == b'\n')?];
        self.read += line.len() + 1;
        Some(String::from_utf8_lossy(line.strip_suffix(b"\r").unwrap_or(line)).into_owned())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_do_not_depend_on_where_chunks_end() {
        let stream = "é1\r\n\nsecond\nunfinished".as_bytes();
        for size in 1..=stream.len() {
            let (mut buffer, mut lines) = (Buffer::default(), Vec::new());
            for chunk in stream.chunks(size) {
                buffer.push(chunk);
                lines.extend(std::iter::from_fn(|| buffer.pop()));
            }
            assert_eq!(lines, ["é1", "", "second"]);
        }
    }
}
