//! Opens a path or a pipe, and tells its format by its first bytes.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::ErrorKind;
use crate::limits::reserve;

pub(crate) type Bytes = Box<dyn Read + Send>;

const GZIP: &[u8] = b"\x1f\x8b";
pub(crate) const NPY: &[u8] = b"\x93NUMPY";
/// The first bytes of each format that is read, other than text.
const FORMATS: [(&[u8], Content); 3] =
    [(NPY, Content::Array), (b"PAR1\x15", Content::Parquet), (b"PK\x03\x04", Content::Workbook)];
const OTHER_FORMATS: [(&[u8], &str); 7] = [
    (b"\xd0\xcf\x11\xe0", "an Excel workbook of the old .xls kind, or one with a password"),
    (b"\x89HDF", "an HDF5 file"),
    (b"MATLAB", "a MATLAB file"),
    (b"\x28\xb5\x2f\xfd", "compressed with zstd, not gzip"),
    (b"\xfd7zXZ", "compressed with xz, not gzip"),
    (b"BZh91A", "compressed with bzip2, not gzip"),
    (b"\x80\x04\x95", "a Python pickle"),
];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    Text,
    Array,
    Parquet,
    Workbook,
}

/// The content of one file, decompressed.
pub(crate) struct ByteSource {
    pub bytes: Bytes,
    pub content: Content,
    /// Whether more may be on its way when none is ready: a pipe, not a file.
    pub is_live: bool,
    pub is_compressed: bool,
    /// The path and length of an uncompressed file, which can be read at any offset.
    pub on_disk: Option<(PathBuf, u64)>,
}

pub(crate) fn is_stdio(path: &Path) -> bool {
    path == Path::new("-")
}

/// What messages call `path`.
pub(crate) fn name_of(path: &Path) -> String {
    if is_stdio(path) { "stdin".to_owned() } else { path.display().to_string() }
}

impl ByteSource {
    pub(crate) fn open(path: &Path) -> Result<Self, ErrorKind> {
        if is_stdio(path) {
            return Self::from_pipe(Box::new(io::stdin()));
        }
        let file = File::open(path).map_err(ErrorKind::Read)?;
        let metadata = file.metadata().map_err(ErrorKind::Read)?;
        Self::new(Box::new(file), metadata.is_file().then(|| (path.to_owned(), metadata.len())))
    }

    /// The first `length` bytes of a file that may have grown since. Other formats say where they
    /// end, so only text is cut short.
    pub(crate) fn open_start(path: &Path, length: u64) -> Result<Self, ErrorKind> {
        let file = File::open(path).map_err(ErrorKind::Read)?;
        let start = Self::new(Box::new(file.take(length)), Some((path.to_owned(), length)))?;
        if start.content == Content::Text { Ok(start) } else { Self::open(path) }
    }

    pub(crate) fn from_pipe(bytes: Bytes) -> Result<Self, ErrorKind> {
        Self::new(bytes, None)
    }

    pub(crate) fn in_memory(bytes: impl Read + Send + 'static, content: Content) -> Self {
        Self {
            bytes: Box::new(bytes),
            content,
            is_live: false,
            is_compressed: false,
            on_disk: None,
        }
    }

    fn new(bytes: Bytes, mut on_disk: Option<(PathBuf, u64)>) -> Result<Self, ErrorKind> {
        let is_live = on_disk.is_none();
        let (mut magic, mut bytes) = peek(bytes)?;
        let is_compressed = magic.starts_with(GZIP);
        if is_compressed {
            (magic, bytes) = peek(Box::new(MultiGzDecoder::new(bytes)))?;
            on_disk = None;
        }
        let known = FORMATS.iter().find(|(start, _)| magic.starts_with(start));
        let content = known.map_or(Content::Text, |format| format.1);
        match OTHER_FORMATS.iter().find(|(start, _)| magic.starts_with(start)) {
            Some((_, format)) => Err(ErrorKind::OtherFormat(format)),
            None => Ok(Self { bytes, content, is_live, is_compressed, on_disk }),
        }
    }
}

/// Appends the next piece of `bytes` to `whole`, within the memory that is free. Says if there was one.
pub(crate) fn read_piece(bytes: impl Read, whole: &mut Vec<u8>) -> Result<bool, ErrorKind> {
    const PIECE: usize = 1 << 16;
    reserve(whole, PIECE + 1)?;
    Ok(bytes.take(PIECE as u64).read_to_end(whole).map_err(ErrorKind::reading)? > 0)
}

fn peek(mut bytes: Bytes) -> Result<(Vec<u8>, Bytes), ErrorKind> {
    let mut start = Vec::new();
    bytes.by_ref().take(NPY.len() as u64).read_to_end(&mut start).map_err(ErrorKind::reading)?;
    Ok((start.clone(), Box::new(Cursor::new(start).chain(bytes))))
}
