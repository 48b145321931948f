//! A request's body, streamed to disk, so that a slow client holds neither memory nor a repository.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;
use std::time::Duration;

use axum::body::HttpBody;
use axum::extract::Request;
use flate2::read::GzDecoder;
use futures::StreamExt;
use http::header::CONTENT_ENCODING;
use tokio::io::AsyncWriteExt;

use crate::Error;

const STALL: Duration = Duration::from_secs(120);

/// A nameless file in `folder`, at its start. The limit holds before and after decompression.
pub async fn spool(request: Request, folder: &Path, limit: u64) -> Result<File, Error> {
    let too_large = move || {
        Error::TooLarge(format!(
            "the request is over the limit of {} MiB: send less at a time",
            limit >> 20
        ))
    };
    let is_compressed = match request
        .headers()
        .get(CONTENT_ENCODING)
        .map(|name| name.as_bytes())
    {
        None | Some(b"identity") => false,
        Some(b"gzip" | b"x-gzip") => true,
        Some(_) => {
            return Err(Error::Unreadable(
                "Content-Encoding can only be gzip".into(),
            ));
        }
    };
    if request.body().size_hint().lower() > limit {
        return Err(too_large());
    }
    let mut file = tokio::fs::File::from_std(tempfile::tempfile_in(folder)?);
    let (mut chunks, mut length) = (request.into_body().into_data_stream(), 0);
    let stalled = |_| Error::Unreadable(format!("nothing came for {STALL:?}"));
    while let Some(chunk) = tokio::time::timeout(STALL, chunks.next())
        .await
        .map_err(stalled)?
    {
        let chunk = chunk.map_err(|error| Error::Unreadable(error.to_string()))?;
        length += chunk.len() as u64;
        if length > limit {
            return Err(too_large());
        }
        file.write_all(&chunk).await?;
    }
    file.flush().await?;
    let mut file = file.into_std().await;
    file.rewind()?;
    if !is_compressed {
        return Ok(file);
    }
    let mut plain = tempfile::tempfile_in(folder)?;
    let inflate = move || match io::copy(&mut GzDecoder::new(file).take(limit + 1), &mut plain) {
        Err(error) => Err(Error::Unreadable(error.to_string())),
        Ok(length) if length > limit => Err(too_large()),
        Ok(_) => Ok(plain.rewind().map(|()| plain)?),
    };
    tokio::task::spawn_blocking(inflate)
        .await
        .map_err(io::Error::other)?
}
