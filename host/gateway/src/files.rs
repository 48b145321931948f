//! Serves a folder of an untrusted repository.
//!
//! Opening a file and reading a small one happen on the async thread: from the page cache,
//! that costs less than the trip to a blocking thread.

use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::ops::Range;
use std::os::unix::fs::MetadataExt;

use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use http::header::{self, HeaderValue};
use http::{Method, Request, Response, StatusCode};
use hyper::body::Incoming;
use percent_encoding::percent_decode_str;
use rustix::fs::OFlags;
use rustix::io::Errno;
use tokio::io::AsyncReadExt;
use tokio_util::io::ReaderStream;

use crate::headers::tokens;
use crate::range::{self, Wanted};
use crate::reply::{self, Body, Reply, page};

const CHUNK_BYTES: usize = 64 * 1024;

enum Entry {
    File(File),
    Folder,
    Missing,
}

struct File {
    handle: std::fs::File,
    size: u64,
    etag: String,
    content_type: String,
}

pub(crate) fn serve(root: &Dir, request: &Request<Incoming>) -> Reply {
    if !matches!(*request.method(), Method::GET | Method::HEAD) {
        let mut reply = page(
            StatusCode::METHOD_NOT_ALLOWED,
            "A static site answers only GET and HEAD.",
        );
        reply
            .headers_mut()
            .insert(header::ALLOW, HeaderValue::from_static("GET, HEAD"));
        return reply;
    }
    look_up(root, request).unwrap_or_else(|error| {
        tracing::warn!(%error, "cannot read a static file");
        page(
            StatusCode::INTERNAL_SERVER_ERROR,
            &format!("The file cannot be read: {}.", error.kind()),
        )
    })
}

fn look_up(root: &Dir, request: &Request<Incoming>) -> io::Result<Reply> {
    let target = request.uri().path();
    let entry = match relative_path(target) {
        Some(path) => open(root, &path)?,
        None => Entry::Missing,
    };
    match entry {
        Entry::File(file) => file.answer(request),
        Entry::Folder if !target.ends_with('/') => {
            // Exactly one leading slash: with two, a browser would take the folder for a host.
            let path = target.trim_start_matches('/');
            let query = request
                .uri()
                .query()
                .map(|query| format!("?{query}"))
                .unwrap_or_default();
            Ok(reply::redirect(&format!("/{path}/{query}")))
        }
        _ => match open(root, "404.html")? {
            Entry::File(file) => file.reply(StatusCode::NOT_FOUND, 0..u64::MAX),
            _ => Ok(page(StatusCode::NOT_FOUND, "This site has no such file.")),
        },
    }
}

/// None for what is never served: hidden files, and with them `.` and `..`.
fn relative_path(target: &str) -> Option<String> {
    let decoded = percent_decode_str(target).decode_utf8().ok()?;
    let path = decoded.trim_start_matches('/');
    let hidden = path
        .split('/')
        .any(|name| name.starts_with('.') && name != ".well-known");
    if hidden || path.contains(['\0', '\\']) {
        return None;
    }
    let index = if decoded.ends_with('/') {
        "index.html"
    } else {
        ""
    };
    Some([path, index].concat())
}

/// `Dir` refuses a link that leads out of it.
fn open(root: &Dir, path: &str) -> io::Result<Entry> {
    // Opening a named pipe would otherwise wait for a writer.
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
    let handle = match root.open_with(
        path,
        OpenOptions::new()
            .read(true)
            .custom_flags(flags.bits().cast_signed()),
    ) {
        Ok(file) => file.into_std(),
        Err(error) if is_absence(&error) => return Ok(Entry::Missing),
        Err(error) => return Err(error),
    };
    let metadata = handle.metadata()?;
    if !metadata.is_file() {
        return Ok(if metadata.is_dir() {
            Entry::Folder
        } else {
            Entry::Missing
        });
    }
    let size = metadata.len();
    // The change time, because a build can set the modification time to a constant.
    let etag = format!(
        "\"{:x}.{:x}-{:x}-{size:x}\"",
        metadata.ctime(),
        metadata.ctime_nsec(),
        metadata.ino()
    );
    let content_type = match mime_guess::from_path(path)
        .first_raw()
        .unwrap_or("application/octet-stream")
    {
        text if text.starts_with("text/") => format!("{text}; charset=utf-8"),
        other => other.into(),
    };
    Ok(Entry::File(File {
        handle,
        size,
        etag,
        content_type,
    }))
}

fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    matches!(
        error.kind(),
        NotFound | NotADirectory | PermissionDenied | InvalidFilename
    ) || matches!(Errno::from_io_error(error), Some(Errno::LOOP | Errno::NXIO))
}

impl File {
    fn answer(self, request: &Request<Incoming>) -> io::Result<Reply> {
        let headers = request.headers();
        let etag = HeaderValue::from_str(&self.etag).map_err(io::Error::other)?;
        let cached = tokens(headers, header::IF_NONE_MATCH)
            .any(|tag| tag == "*" || tag.trim_start_matches("W/") == self.etag);
        let size = self.size;
        let wanted = headers
            .get(header::RANGE)
            .filter(|_| headers.get(header::IF_RANGE).is_none_or(|tag| *tag == etag))
            .and_then(|value| value.to_str().ok())
            .map_or(Wanted::Whole, |value| range::wanted(value, size));
        let (mut reply, range) = match wanted {
            _ if cached => {
                let mut reply = Reply::default();
                *reply.status_mut() = StatusCode::NOT_MODIFIED;
                (reply, None)
            }
            Wanted::Whole => (self.reply(StatusCode::OK, 0..size)?, None),
            Wanted::Part(part) => {
                let range = format!("bytes {}-{}/{size}", part.start, part.end - 1);
                (self.reply(StatusCode::PARTIAL_CONTENT, part)?, Some(range))
            }
            Wanted::Unsatisfiable => (
                page(
                    StatusCode::RANGE_NOT_SATISFIABLE,
                    &format!("The file has {size} bytes."),
                ),
                Some(format!("bytes */{size}")),
            ),
        };
        let headers = reply.headers_mut();
        if let Some(range) = range {
            headers.insert(
                header::CONTENT_RANGE,
                range.try_into().map_err(io::Error::other)?,
            );
        }
        headers.insert(header::ETAG, etag);
        headers.insert(header::ACCEPT_RANGES, HeaderValue::from_static("bytes"));
        // Browsers ask again each time, so a deploy shows at once.
        headers.insert(header::CACHE_CONTROL, HeaderValue::from_static("no-cache"));
        Ok(reply)
    }

    fn reply(mut self, status: StatusCode, part: Range<u64>) -> io::Result<Reply> {
        let length = part.end.min(self.size) - part.start;
        if part.start > 0 {
            self.handle.seek(SeekFrom::Start(part.start))?;
        }
        let body = if length <= CHUNK_BYTES as u64 {
            let mut bytes = vec![0; length as usize];
            self.handle.read_exact(&mut bytes)?;
            Body::Whole(bytes.into())
        } else {
            let reader = tokio::fs::File::from_std(self.handle).take(length);
            Body::File(Box::new(ReaderStream::with_capacity(reader, CHUNK_BYTES)))
        };
        Response::builder()
            .status(status)
            .header(header::CONTENT_TYPE, self.content_type)
            .header(header::CONTENT_LENGTH, length)
            .header(header::X_CONTENT_TYPE_OPTIONS, "nosniff")
            .body(body)
            .map_err(io::Error::other)
    }
}
