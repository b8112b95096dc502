//! A file in which a command leaves its result. It may leave anything there, such as a link.

use std::fs::File;
use std::io::{Cursor, Read, Seek, SeekFrom};
use std::path::PathBuf;

use image::{ImageFormat, ImageReader, Limits};
use rustix::fs::{Mode, OFlags};

use crate::Site;

const MAX_BYTES: u64 = 16 << 20;
const MAX_SIDE: u32 = 8192;

pub(super) struct Handover(PathBuf);

impl Handover {
    /// A place in the scratch folder, cleared of what an earlier command left.
    pub(super) fn fresh(site: &Site, name: &str) -> Self {
        let path = site.scratch.join(name);
        let _ = fs_err::remove_file(&path).or_else(|_| fs_err::remove_dir_all(&path));
        Self(path)
    }

    pub(super) fn path(&self) -> String {
        self.0.to_string_lossy().into_owned()
    }

    /// The text there, or the end of a very long one.
    pub(super) fn text(&self) -> String {
        String::from_utf8_lossy(&self.end().unwrap_or_default()).into_owned()
    }

    /// The PNG there, if it is a whole one of a sensible size.
    pub(super) fn picture(&self) -> Option<Vec<u8>> {
        let png = self.end()?;
        let mut limits = Limits::default();
        (limits.max_image_width, limits.max_image_height) = (Some(MAX_SIDE), Some(MAX_SIDE));
        let mut reader = ImageReader::with_format(Cursor::new(&png), ImageFormat::Png);
        reader.limits(limits);
        reader.decode().is_ok().then_some(png)
    }

    fn end(&self) -> Option<Vec<u8>> {
        // Opening a named pipe would otherwise wait for ever.
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        let mut file = File::from(rustix::fs::open(&self.0, flags, Mode::empty()).ok()?);
        let length = file.metadata().ok().filter(|it| it.is_file())?.len();
        file.seek(SeekFrom::Start(length.saturating_sub(MAX_BYTES))).ok()?;
        let mut bytes = Vec::new();
        file.take(MAX_BYTES).read_to_end(&mut bytes).ok()?;
        Some(bytes)
    }
}
