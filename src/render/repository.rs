//! Another git repository, from the cache or with `--fetch`. Git uses the user's own logins.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::cache::{Downloaded, Files};
use super::failure::Failure;
use super::process::{Fetchable, Fetcher, Toolchain};
use crate::common::{Problem, RepoPath};
use crate::input::git::{self, Blob, FileTree, Git, Pin, Refs};

/// In an entry of the cache, the names of the files that were not read are beneath the second.
const KEPT: &str = "kept/";
const LEFT_OUT: &str = "left-out/";

/// One revision of another git repository.
pub struct RemoteRevision<'a> {
    pub url: &'a str,
    pub pin: &'a Pin,
}

/// The files of a `RemoteRevision`. The cache has the content of only those that a check has read.
pub struct RemoteFiles {
    pub tree: FileTree,
    pub origin: Origin,
}

/// Where `RemoteFiles` come from.
pub enum Origin {
    Server(Arc<Downloaded>),
    /// The files that it left out are empty in the tree.
    Cache {
        left_out: BTreeSet<RepoPath>,
    },
}

impl RemoteRevision<'_> {
    pub fn cached(&self, toolchain: &Toolchain) -> Option<RemoteFiles> {
        let (mut files, mut left_out) = (Files::new(), BTreeSet::new());
        for (name, bytes) in toolchain.kept(&self.key())?.files {
            left_out.extend(name.strip_prefix(LEFT_OUT).map(RepoPath::new));
            files.push((name.split_once('/')?.1.to_owned(), bytes));
        }
        let tree = FileTree::of_files(files);
        Some(RemoteFiles { tree, origin: Origin::Cache { left_out } })
    }

    /// `None` if it may not be fetched.
    pub fn fetch(&self, toolchain: &Toolchain) -> Result<Option<RemoteFiles>, Problem> {
        let Self { url, pin } = self;
        let downloaded = toolchain.fetch_anew(self).map_err(|Failure { problem, .. }| {
            Problem::new(format!("cannot fetch `{pin}` of {url}: {}", problem.message))
                .help("Check the address, the revision and git's login for that host.")
        })?;
        Ok(downloaded.map(|it| RemoteFiles {
            tree: FileTree::of_files(it.files.clone()),
            origin: Origin::Server(it),
        }))
    }

    /// Puts the files that were read into the cache, with the names of the others.
    pub fn keep(
        &self,
        toolchain: &Toolchain,
        files: &RemoteFiles,
        was_read: impl Fn(&Blob) -> bool,
    ) {
        let Origin::Server(whole) = &files.origin else { return };
        let entry = |(path, blob): (&RepoPath, &Arc<Blob>)| match blob.bytes() {
            Ok(bytes) if was_read(blob) => (format!("{KEPT}{path}"), bytes.to_vec()),
            _ => (format!("{LEFT_OUT}{path}"), vec![]),
        };
        let files = files.tree.beneath(&RepoPath::default()).map(entry).collect();
        toolchain.downloads.keep(&self.key(), &Downloaded { files, ..**whole });
    }
}

impl RemoteFiles {
    /// Whether a file was read that the cache had left out.
    pub fn fall_short(&self, was_read: impl Fn(&Blob) -> bool) -> bool {
        let Origin::Cache { left_out } = &self.origin else { return false };
        left_out.iter().filter_map(|path| self.tree.get(path)).any(|blob| was_read(blob))
    }
}

impl Fetchable for RemoteRevision<'_> {
    fn key(&self) -> String {
        format!("git {} {}", self.url, self.pin)
    }

    fn is_fixed(&self, _: &Fetcher<'_>) -> bool {
        self.pin.is_full_commit()
    }

    /// With its links followed. What cannot be read is left out, so that a render which needs it
    /// fails.
    fn download(&self, fetcher: &Fetcher<'_>) -> Result<Files, Failure> {
        let commit = fetch(fetcher, &fetcher.toolchain.mirrors.address(self.url), self.pin)?;
        let tree = git::read_commit(&Git::apart(&fetcher.workspace.path("clone")), &commit)?;
        let files = tree.read_all().map_err(Failure::environment)?;
        let readable = files.filter_map(|(path, blob)| Some((path, blob.bytes().ok()?)));
        Ok(readable.map(|(path, bytes)| (path.to_string(), bytes.to_vec())).collect())
    }
}

/// Into the bare repository `clone`. Gives the commit.
fn fetch(fetcher: &Fetcher<'_>, url: &str, pin: &Pin) -> Result<String, Failure> {
    let refs = Refs::parse(&fetcher.git(&["ls-remote", "--", url])?);
    let named = if !pin.is_full_commit() { refs.find(pin) } else { None };
    let missing = || Problem::new("it has no such tag, branch or commit");
    let commit = named.map(|(_, commit)| commit).or(pin.commit()).ok_or_else(missing)?;
    let wanted = match named {
        Some((name, _)) => ["--depth=1", "--", url, name],
        None if pin.is_full_commit() => ["--depth=1", "--", url, commit],
        // A server does not know a short hash.
        None => ["--tags", "--", url, "+refs/heads/*:refs/heads/*"],
    };
    fetcher.git(&["init", "--quiet", "--bare", "--template=", "clone"])?;
    fetcher.git(&[&["--git-dir=clone", "fetch", "--quiet", "--no-tags"][..], &wanted].concat())?;
    Ok(commit.to_owned())
}
