//! A packaged chart, read in memory.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use super::blob::{self, Blob};
use super::snapshot::Snapshot;
use crate::common::{Problem, RepoPath};

const MOST_BYTES: u64 = 256 << 20;

/// The files beneath the archive's one folder.
pub fn read_chart(path: &Path) -> Result<Snapshot, Problem> {
    let read = || {
        let mut files = BTreeMap::new();
        let mut archive = tar::Archive::new(GzDecoder::new(File::open(path)?).take(MOST_BYTES));
        for entry in archive.entries()? {
            let entry = entry?;
            let name = entry.path()?.to_string_lossy().into_owned();
            let inner = name.trim_start_matches("./").split_once('/');
            let file = inner.and_then(|(_, inner)| RepoPath::default().join(inner));
            if let Some(file) = file.filter(|_| entry.header().entry_type().is_file()) {
                files.insert(file.clone(), Blob::holding(file, blob::read_limited(entry)));
            }
        }
        // The checksum comes last.
        let mut rest = archive.into_inner();
        io::copy(&mut rest, &mut io::sink())?;
        match rest.limit() {
            0 => Err(io::Error::other("it holds more than 256 MiB")),
            _ => Ok(Snapshot::default().with_only(files)),
        }
    };
    read().map_err(|error: io::Error| {
        Problem::new(format!("cannot read the chart `{}`: {error}", path.display()))
            .help("Name what `helm package` or `helm pull` wrote, or the chart's folder.")
    })
}
