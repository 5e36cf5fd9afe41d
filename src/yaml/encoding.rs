//! Bytes to text: UTF-8, or UTF-16 with a byte order mark.

use std::borrow::Cow;
use std::sync::Arc;

use crate::path::RepoPath;
use crate::place::{Place, TextFile};
use crate::problem::Problem;

/// Decodes a file. Invalid UTF-8 is replaced, as kubectl's own decoder does.
pub fn decode(path: &RepoPath, bytes: &[u8]) -> Result<Arc<TextFile>, Problem> {
    let text = to_text(bytes);
    let file = TextFile::new(path.clone(), text.into_owned());
    if file.text.contains('\0') {
        return Err(Problem::new("the file is binary, or UTF-16 without a byte order mark")
            .help("Save it as UTF-8.")
            .at(&Place::new(&file, 0..0)));
    }
    Ok(file)
}

/// The bytes in a form in which ASCII words can be found, whatever the encoding.
pub fn searchable(bytes: &[u8]) -> Cow<'_, [u8]> {
    if bytes.iter().take(4).any(|byte| matches!(byte, 0 | 0xFE | 0xFF)) {
        bytes.iter().copied().filter(|byte| (1..0x80).contains(byte)).collect()
    } else {
        bytes.into()
    }
}

fn to_text(bytes: &[u8]) -> Cow<'_, str> {
    let utf16 = |units: &[u8], read: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = units.as_chunks().0.iter().copied().map(read).collect();
        String::from_utf16_lossy(&units).into()
    };
    match bytes {
        [0xFF, 0xFE, units @ ..] => utf16(units, u16::from_le_bytes),
        [0xFE, 0xFF, units @ ..] => utf16(units, u16::from_be_bytes),
        [0xEF, 0xBB, 0xBF, text @ ..] | text => {
            str::from_utf8(text).map_or_else(|_| String::from_utf8_lossy(text), Cow::from)
        }
    }
}
