//! One source's lines, in files that are named for their first cursor. The oldest file goes when they are too many.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::RangeInclusive;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use memchr::memrchr;

use super::format;

/// Small enough to be read whole for a follower's one new line.
const SEGMENT_BYTES: u64 = 1 << 20;

pub struct Stream {
    folder: PathBuf,
    segments: VecDeque<Segment>,
    newest: Option<File>,
    bytes: u64,
    /// The cursor of the last line.
    pub last: u64,
}

#[derive(Clone, Copy)]
pub struct Segment {
    first: u64,
    /// How much of the file is whole lines.
    bytes: u64,
}

impl Segment {
    fn path(self, folder: &Path) -> PathBuf {
        folder.join(format!("{:016x}", self.first))
    }

    /// Leaves nothing when the file has been dropped since.
    pub fn read(self, folder: &Path, into: &mut Vec<u8>) {
        into.clear();
        into.reserve(self.bytes as usize);
        if let Ok(file) = File::open(self.path(folder)) {
            _ = file.take(self.bytes).read_to_end(into);
        }
        into.truncate(memrchr(b'\n', into).map_or(0, |end| end + 1));
    }
}

impl Stream {
    pub fn open(folder: PathBuf) -> Self {
        let segment = |file: fs::DirEntry| {
            Some(Segment {
                first: format::cursor(file.file_name().as_encoded_bytes())?,
                bytes: file.metadata().ok()?.len(),
            })
        };
        let files = fs::read_dir(&folder).into_iter().flatten().flatten();
        let mut segments: Vec<_> = files.filter_map(segment).collect();
        segments.sort_by_key(|segment| segment.first);
        let mut last = 0;
        if let Some(newest) = segments.last_mut() {
            // A crash may have left half a line, which the next write replaces.
            let mut lines = Vec::new();
            newest.read(&folder, &mut lines);
            newest.bytes = lines.len() as u64;
            let cursor = lines.rsplit(|byte| *byte == b'\n').find_map(format::cursor);
            last = cursor.unwrap_or(newest.first);
        }
        Self {
            folder,
            bytes: segments.iter().map(|segment| segment.bytes).sum(),
            segments: segments.into(),
            newest: None,
            last,
        }
    }

    /// The cursor of the oldest line, or 0.
    pub fn first(&self) -> u64 {
        self.segments.front().map_or(0, |oldest| oldest.first)
    }

    pub fn append(
        &mut self,
        cursors: RangeInclusive<u64>,
        lines: &[u8],
        bound: u64,
    ) -> io::Result<()> {
        let length = lines.len() as u64;
        while self.bytes + length > bound
            && let Some(oldest) = self.segments.pop_front()
        {
            self.bytes -= oldest.bytes;
            _ = fs::remove_file(oldest.path(&self.folder));
        }
        let has_room = |newest: &Segment| newest.bytes < SEGMENT_BYTES.min(bound / 8);
        if !self.segments.back().is_some_and(has_room) {
            fs::create_dir_all(&self.folder)?;
            self.newest = None;
            let first = *cursors.start();
            self.segments.push_back(Segment { first, bytes: 0 });
        }
        let Some(segment) = self.segments.back_mut() else {
            return Ok(());
        };
        let file = match self.newest.take() {
            Some(file) => file,
            None => {
                let path = segment.path(&self.folder);
                let file = File::options().create(true).append(true).open(path)?;
                file.set_len(segment.bytes)?;
                file
            }
        };
        // After a failure the file is opened, and so cut, again.
        file.write_all_at(lines, segment.bytes)?;
        self.newest = Some(file);
        segment.bytes += length;
        self.bytes += length;
        self.last = *cursors.end();
        Ok(())
    }

    /// The folder, and those of its files that may hold these cursors, oldest first.
    pub fn holding(&self, cursors: &RangeInclusive<u64>) -> (PathBuf, Vec<Segment>) {
        let begun = |cursor: &u64| self.segments.partition_point(|it| it.first <= *cursor);
        let found = match cursors.is_empty() || self.last < *cursors.start() {
            true => 0..0,
            false => begun(cursors.start()).saturating_sub(1)..begun(cursors.end()),
        };
        let segments = self.segments.range(found).copied().collect();
        (self.folder.clone(), segments)
    }
}
