//! A certificate that a CA issued, and its file.

use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::ops::Range;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use rustls::crypto::ring::sign::any_ecdsa_type;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;

use super::Failure;

const UTC_TIME: u8 = 0x17;

pub(super) struct Issued {
    pub key: Arc<CertifiedKey>,
    pub valid: Range<SystemTime>,
}

impl Issued {
    /// None if the file is missing or damaged, and then a new one is ordered.
    pub fn load(path: &Path) -> Option<Self> {
        Self::parse(&fs::read(path).ok()?)
    }

    pub fn parse(pem: &[u8]) -> Option<Self> {
        let chain = CertificateDer::pem_slice_iter(pem).collect::<Result<Vec<_>, _>>();
        let chain = chain.ok()?;
        let valid = validity(chain.first()?)?;
        let key = any_ecdsa_type(&PrivateKeyDer::from_pem_slice(pem).ok()?).ok()?;
        let key = CertifiedKey::new(chain, key);
        key.keys_match().ok()?;
        Some(Self {
            key: Arc::new(key),
            valid,
        })
    }
}

/// The file is private, and appears whole or not at all.
pub(super) async fn store(path: PathBuf, content: String) -> Result<(), Failure> {
    let write = move || -> io::Result<()> {
        let folder = path.parent().ok_or(io::ErrorKind::NotFound)?;
        DirBuilder::new()
            .recursive(true)
            .mode(0o700)
            .create(folder)?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(content.as_bytes())?;
        file.as_file().sync_all()?;
        file.persist(&path)?;
        Ok(())
    };
    let written = tokio::task::spawn_blocking(write).await?;
    written.map_err(|error| format!("cannot store it in the data folder: {}", error.kind()).into())
}

/// Until then a certificate outlives its route, since a CA limits how often it issues for a name.
pub(super) fn delete_expired(folder: &Path) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if Issued::load(&file.path()).is_some_and(|issued| issued.valid.end < SystemTime::now()) {
            let _ = fs::remove_file(file.path());
        }
    }
}

/// The fifth field of an X.509 v3 `TBSCertificate`.
fn validity(certificate: &[u8]) -> Option<Range<SystemTime>> {
    let (_, certificate) = elements(certificate).next()?;
    let (_, signed) = elements(certificate).next()?;
    let (_, validity) = elements(signed).nth(4)?;
    let mut times = elements(validity).map(|(tag, text)| {
        let century = if tag == UTC_TIME { "20" } else { "" };
        let text = format!("{century}{}", str::from_utf8(text).ok()?);
        let time = jiff::civil::DateTime::strptime("%Y%m%d%H%M%SZ", text).ok()?;
        let time = jiff::tz::Offset::UTC.to_timestamp(time).ok()?;
        SystemTime::try_from(time).ok()
    });
    Some(times.next()??..times.next()??)
}

/// The tag and the content of each DER element.
fn elements(mut der: &[u8]) -> impl Iterator<Item = (u8, &[u8])> {
    std::iter::from_fn(move || {
        let (&[tag, first], rest) = der.split_first_chunk::<2>()?;
        let (length, rest) = match first.checked_sub(0x80) {
            None => (usize::from(first), rest),
            Some(count) => {
                let (digits, rest) = rest.split_at_checked(count.into())?;
                let add = |length: usize, digit: &u8| length << 8 | usize::from(*digit);
                (digits.iter().fold(0, add), rest)
            }
        };
        let content;
        (content, der) = rest.split_at_checked(length)?;
        Some((tag, content))
    })
}
