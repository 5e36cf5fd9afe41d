//! Records an acceptance. It is appended as text, so every byte that the user wrote stays.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

use itertools::Itertools;

use super::fingerprint::Fingerprint;
use super::settings::Settings;
use super::targets::BuiltIn;
use crate::common::{Problem, encoding, extend_unique};
use crate::input::git::{self, Blob};

/// Returns those of `fingerprints` that were not accepted before.
pub fn record_acceptance(
    file: &Path,
    fingerprints: &[Fingerprint],
    reason: &str,
    built_in: &BuiltIn,
) -> Result<Vec<Fingerprint>, Problem> {
    let unwritable = |error: io::Error| {
        Problem::new(format!("cannot write `{}`: {error}", file.display()))
            .help("Check its permissions and the free space. It was not changed.")
    };
    // The file is replaced, so the lock against a second run is on its folder. Not every system
    // can lock a folder; the file is whole either way.
    let folder = std::path::absolute(file).map_err(unwritable)?.with_file_name("");
    let _lock = File::open(&folder).and_then(|it| it.lock().map(|()| it));

    let blob = file.exists().then(|| git::read_stream(file)).transpose()?;
    let settings = blob.as_deref().map(|it| Settings::on_disk(file, it, built_in)).transpose()?;
    let known = settings.unwrap_or_default().accepted;
    let mut new = Vec::new();
    extend_unique(&mut new, fingerprints.iter().copied().filter(|it| !known.contains_key(it)));
    if new.is_empty() {
        return Ok(new);
    }
    let old = blob.as_deref().map(Blob::bytes).transpose()?.unwrap_or_default();
    let content = [old, &addition(old, &new, reason)].concat();
    Settings::on_disk(file, &git::in_memory(file, content.clone()), built_in).map_err(|_| {
        Problem::new(format!("`accepted` is written inline in `{}`", file.display()))
            .help("Write each of its entries as an `[[accepted]]` table, and run this again.")
    })?;
    replace(file, &folder, &content).map_err(unwritable)?;
    Ok(new)
}

/// The new table, in the line ends and encoding of `old`.
fn addition(old: &[u8], fingerprints: &[Fingerprint], reason: &str) -> Vec<u8> {
    let text = encoding::searchable(old);
    let gap = match text.last() {
        None => "",
        Some(b'\n') => "\n",
        Some(_) => "\n\n",
    };
    let quoted = fingerprints.iter().map(|it| format!("\"{it}\"")).join(", ");
    // A JSON string is a TOML string on one line, but for DEL.
    let reason = serde_json::Value::from(reason).to_string().replace('\x7f', "\\u007f");
    let table = format!("{gap}[[accepted]]\nfingerprints = [{quoted}]\nreason = {reason}\n");
    let table = if text.contains(&b'\r') { table.replace('\n', "\r\n") } else { table };
    match old {
        [0xFF, 0xFE, ..] => table.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        [0xFE, 0xFF, ..] => table.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        _ => table.into_bytes(),
    }
}

fn replace(file: &Path, folder: &Path, content: &[u8]) -> io::Result<()> {
    // Not `tempfile`'s own way to create it, which would hide a new file from other users.
    let mut draft =
        tempfile::Builder::new().prefix(".vctlint").make_in(folder, |it| File::create_new(it))?;
    draft.write_all(content)?;
    if let Ok(metadata) = fs::metadata(file) {
        draft.as_file().set_permissions(metadata.permissions())?;
    }
    draft.as_file().sync_all()?;
    draft.persist(file).map(drop).map_err(|it| it.error)
}
