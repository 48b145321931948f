//! Git's pkt-line framing, and the side bands on top of it.

use std::io::Read;

use crate::Error;

pub const FLUSH: &[u8] = b"0000";
/// An empty packet of [`Band::Data`].
pub const KEEP_ALIVE: &[u8] = b"0005\x01";
const MAX_PACKET: usize = 65520;

#[derive(Clone, Copy)]
pub enum Band {
    Data = 1,
    /// What git shows after `remote:`.
    Progress = 2,
}

pub fn packet(payload: impl AsRef<[u8]>) -> Vec<u8> {
    let payload = payload.as_ref();
    [format!("{:04x}", payload.len() + 4).as_bytes(), payload].concat()
}

impl Band {
    pub fn wrap(self, bytes: &[u8]) -> Vec<u8> {
        let parts = bytes.chunks(MAX_PACKET - 5);
        parts
            .flat_map(|part| packet([&[self as u8][..], part].concat()))
            .collect()
    }
}

/// The lines up to the next flush, which may be `limit` bytes in all.
pub fn read_lines(input: &mut impl Read, limit: u64) -> Result<Vec<String>, Error> {
    let malformed = || {
        Error::Unreadable(format!(
            "expected at most {limit} bytes of git packets, then a flush"
        ))
    };
    let (mut input, mut lines) = (input.take(limit), Vec::new());
    loop {
        let mut head = [0; 4];
        input.read_exact(&mut head).map_err(|_| malformed())?;
        let length = str::from_utf8(&head)
            .ok()
            .and_then(|hex| usize::from_str_radix(hex, 16).ok());
        let mut payload = match length {
            Some(0) => return Ok(lines),
            Some(length @ 4..=MAX_PACKET) => vec![0; length - 4],
            _ => return Err(malformed()),
        };
        input.read_exact(&mut payload).map_err(|_| malformed())?;
        payload.pop_if(|last| *last == b'\n');
        lines.push(String::from_utf8(payload).map_err(|_| malformed())?);
    }
}
