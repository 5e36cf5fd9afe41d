//! Bytes to text: UTF-8, or UTF-16 with a byte order mark.

use std::borrow::Cow;
use std::sync::Arc;

use super::path::RepoPath;
use super::problem::Problem;
use super::span::{Span, TextFile};

/// Decodes a file. Invalid UTF-8 is replaced, as kubectl's own decoder does.
pub fn decode(path: &RepoPath, bytes: &[u8]) -> Result<Arc<TextFile>, Problem> {
    let (text, _, _) = encoding_rs::UTF_8.decode(bytes);
    let file = TextFile::new(path.clone(), text.into_owned());
    if file.text.contains('\0') {
        return Err(Problem::new("the file is binary, or UTF-16 without a byte order mark")
            .help("Save it as UTF-8.")
            .at(&Span::new(&file, 0..0)));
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
