//! `--live [CLUSTER=]FILE`.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use crate::common::Problem;
use crate::input::live::{ClusterSnapshot, Snapshots, read};

pub fn snapshots(arguments: &[String]) -> Result<Snapshots, Problem> {
    let mut named = BTreeMap::new();
    for argument in arguments {
        let split = argument.split_once('=').filter(|_| !Path::new(argument).is_file());
        match (split, arguments) {
            (None, [_]) => return Ok(Snapshots::Only(read(argument)?.into())),
            (Some((cluster, file)), _) if !named.contains_key(cluster) => {
                named.insert(cluster.to_owned(), read(file)?);
            }
            _ => {
                return Err(Problem::new("each of several snapshots needs a cluster of its own")
                    .help("Write `--live CLUSTER=FILE` once for each cluster."));
            }
        }
    }
    Ok(if named.is_empty() { Snapshots::None } else { Snapshots::Named(named) })
}

fn read(file: &str) -> Result<ClusterSnapshot, Problem> {
    if file == "-" {
        return read::read("on standard input", std::io::stdin().lock());
    }
    let opened = File::open(file).map_err(|error| {
        Problem::new(format!("cannot open the snapshot `{file}`: {error}"))
            .help("Correct `--live`.")
    });
    read::read(&format!("`{file}`"), opened?)
}
