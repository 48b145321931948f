//! Reads a file once, into all that its answers need.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::sync::Arc;

use bytes::Bytes;
use cap_std::fs::{Dir, OpenOptions, OpenOptionsExt};
use flate2::Compression;
use flate2::read::GzEncoder;
use http::HeaderValue;
use ring::digest::{SHA256, digest};
use rustix::fs::OFlags;
use rustix::io::Errno;

use super::Reader;
use crate::reply::Body;

/// A larger file is kept open instead.
const MAX_KEPT_BYTES: u64 = 2 << 20;
/// What an open file is charged, which bounds their number.
const BYTES_PER_DESCRIPTOR: usize = 64 << 10;
const COMPRESSED_SIZES: Range<u64> = 256..16 << 20;

#[derive(Clone)]
pub(super) enum Entry {
    File(Arc<Asset>),
    /// One that has an index, named without its slash.
    Folder,
    Missing,
}

pub(super) struct Asset {
    pub content_type: HeaderValue,
    pub plain: Variant,
    /// By their `Content-Encoding`, the smallest first.
    pub encoded: Vec<(&'static str, Variant)>,
}

pub(super) struct Variant {
    pub etag: HeaderValue,
    pub size: u64,
    content: Content,
}

enum Content {
    Memory(Bytes),
    Disk(Arc<File>),
}

impl Entry {
    pub fn read(root: &Dir, path: &str) -> io::Result<Self> {
        let is_folder = path.is_empty() || path.ends_with('/');
        let path = &[path, if is_folder { "index.html" } else { "" }].concat();
        let Some(plain) = Variant::open(root, path)? else {
            let has_index = !is_folder && open(root, &format!("{path}/index.html"))?.is_some();
            return Ok(if has_index {
                Self::Folder
            } else {
                Self::Missing
            });
        };
        let guess = mime_guess::from_path(path).first_raw();
        let kind = guess.unwrap_or("application/octet-stream");
        let brotli = Variant::open(root, &format!("{path}.br"))?;
        let gzip = match Variant::open(root, &format!("{path}.gz"))? {
            None if is_compressible(kind) => plain.compressed()?,
            shipped => shipped,
        };
        let encoded = [("br", brotli), ("gzip", gzip)].into_iter();
        let encoded = encoded.filter_map(|(coding, variant)| Some((coding, variant?)));
        let content_type = match kind.starts_with("text/") {
            true => header(format!("{kind}; charset=utf-8"))?,
            false => HeaderValue::from_static(kind),
        };
        Ok(Self::File(Arc::new(Asset {
            content_type,
            plain,
            encoded: encoded.collect(),
        })))
    }

    pub fn cost(&self) -> usize {
        let Self::File(asset) = self else { return 0 };
        let encoded = asset.encoded.iter().map(|(_, variant)| variant);
        let cost = |variant: &Variant| match &variant.content {
            Content::Memory(bytes) => bytes.len(),
            Content::Disk(_) => BYTES_PER_DESCRIPTOR,
        };
        encoded.chain([&asset.plain]).map(cost).sum()
    }
}

impl Variant {
    fn open(root: &Dir, path: &str) -> io::Result<Option<Self>> {
        let Some(file) = open(root, path)? else {
            return Ok(None);
        };
        let about = file.metadata()?;
        let size = about.len();
        if size <= MAX_KEPT_BYTES {
            let mut bytes = vec![0; size as usize];
            file.read_exact_at(&mut bytes, 0)?;
            return Self::of(bytes).map(Some);
        }
        // The change time, because a build can set the modification time to a constant.
        let (seconds, nanos, inode) = (about.ctime(), about.ctime_nsec(), about.ino());
        Ok(Some(Self {
            etag: header(format!("\"{seconds:x}.{nanos:x}-{inode:x}-{size:x}\""))?,
            size,
            content: Content::Disk(Arc::new(file)),
        }))
    }

    /// Tagged by its content, so that a file that a deploy left as it was is not sent again.
    fn of(bytes: Vec<u8>) -> io::Result<Self> {
        let hash = hex::encode(&digest(&SHA256, &bytes).as_ref()[..12]);
        Ok(Self {
            etag: header(format!("\"{hash}\""))?,
            size: bytes.len() as u64,
            content: Content::Memory(bytes.into_boxed_slice().into()),
        })
    }

    /// None if it gains too little.
    fn compressed(&self) -> io::Result<Option<Self>> {
        if !COMPRESSED_SIZES.contains(&self.size) {
            return Ok(None);
        }
        let source: Box<dyn Read + '_> = match &self.content {
            Content::Memory(bytes) => Box::new(&bytes[..]),
            Content::Disk(file) => Box::new((&**file).take(self.size)),
        };
        let mut packed = Vec::new();
        GzEncoder::new(source, Compression::default()).read_to_end(&mut packed)?;
        let gains = (packed.len() as u64) < self.size * 9 / 10;
        gains.then(|| Self::of(packed)).transpose()
    }

    pub fn body(&self, part: Range<u64>) -> Body {
        match &self.content {
            Content::Memory(bytes) => {
                Body::Whole(bytes.slice(part.start as usize..part.end as usize))
            }
            Content::Disk(file) => Body::File(Reader::new(file.clone(), part)),
        }
    }
}

fn header(text: String) -> io::Result<HeaderValue> {
    text.try_into().map_err(io::Error::other)
}

fn is_compressible(kind: &str) -> bool {
    let endings = [
        "json",
        "xml",
        "javascript",
        "wasm",
        "icon",
        "ttf",
        "otf",
        "sfnt",
    ];
    kind.starts_with("text/") || endings.iter().any(|ending| kind.ends_with(ending))
}

/// None for all but a regular file. `Dir` refuses a link that leads out of it.
fn open(root: &Dir, path: &str) -> io::Result<Option<File>> {
    // Opening a named pipe would otherwise wait for a writer.
    let flags = OFlags::NONBLOCK | OFlags::NOCTTY;
    let mut options = OpenOptions::new();
    options.read(true).custom_flags(flags.bits().cast_signed());
    match root.open_with(path, &options) {
        Ok(file) => Ok(file.metadata()?.is_file().then(|| file.into_std())),
        Err(error) if is_absence(&error) => Ok(None),
        Err(error) => Err(error),
    }
}

fn is_absence(error: &io::Error) -> bool {
    use ErrorKind::{InvalidFilename, NotADirectory, NotFound, PermissionDenied};
    matches!(
        error.kind(),
        NotFound | NotADirectory | PermissionDenied | InvalidFilename
    ) || matches!(Errno::from_io_error(error), Some(Errno::LOOP | Errno::NXIO))
}
