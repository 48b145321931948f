//! A layer's tar stream, whether it is stored plain, with gzip or with zstd.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::MultiGzDecoder;
use ruzstd::decoding::errors::{FrameDecoderError, ReadFrameHeaderError};
use ruzstd::decoding::{BlockDecodingStrategy, FrameDecoder};

/// Told by its first bytes, since media types are often wrong.
pub fn decompress(layer: File) -> io::Result<Box<dyn Read>> {
    let mut source = BufReader::with_capacity(1 << 16, layer);
    Ok(match source.fill_buf()? {
        [0x1f, 0x8b, ..] => Box::new(MultiGzDecoder::new(source)),
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Box::new(Zstd {
            source,
            frame: FrameDecoder::new(),
        }),
        _ => Box::new(source),
    })
}

/// A chunked layer has a frame for each file, and frames to skip.
struct Zstd {
    source: BufReader<File>,
    frame: FrameDecoder,
}

impl Read for Zstd {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while self.frame.can_collect() == 0 {
            if !self.frame.is_finished() {
                let one = BlockDecodingStrategy::UptoBlocks(1);
                self.frame
                    .decode_blocks(&mut self.source, one)
                    .map_err(io::Error::other)?;
            } else if self.source.fill_buf()?.is_empty() {
                return Ok(0);
            } else {
                match self.frame.reset(&mut self.source) {
                    Err(FrameDecoderError::ReadFrameHeaderError(
                        ReadFrameHeaderError::SkipFrame { length, .. },
                    )) => {
                        self.source.seek_relative(length.into())?;
                    }
                    started => started.map_err(io::Error::other)?,
                }
            }
        }
        self.frame.read(buffer)
    }
}
