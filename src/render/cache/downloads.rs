//! The download cache. `--fetch` fills it, and any later run reads it.

use std::env;
use std::io::{self, Read};
use std::sync::{Arc, OnceLock};

use super::store::Store;
use super::{cache_folder, digest};
use crate::common::{Memo, redact};
use crate::render::failure::Failure;
use crate::render::process::{Fetcher, Files, Logins, Programs};

const FOLDER: &str = "downloads";
/// Names a folder that others may read, such as the one that the GitHub Action uploads.
const PUBLIC_FOLDER: &str = "VCTLINT_PUBLIC_DOWNLOADS";
const MOST_BYTES: u64 = 1_024_000_000;

/// A chart, a base or a repository that can be downloaded.
pub trait Fetchable {
    /// Its address as the repository names it, whichever mirror serves it, and its version.
    fn key(&self) -> String;

    /// Whether it never changes, and so is downloaded only once.
    fn is_fixed(&self, fetcher: &Fetcher<'_>) -> bool;

    fn download(&self, fetcher: &Fetcher<'_>) -> Result<Files, Failure>;
}

/// The files of one download.
pub struct Downloaded {
    pub files: Files,
    pub is_fixed: bool,
    /// What it was downloaded with.
    pub logins: Logins,
}

type Obtained = Result<Option<Arc<Downloaded>>, Failure>;

/// The downloads of this run, and those that earlier runs kept.
pub struct DownloadCache {
    /// With the failures, so that a range is one version on both sides.
    obtained: Memo<String, Arc<OnceLock<Obtained>>>,
    own: Option<Store>,
    /// Gets a copy of what took no login.
    public: Option<Store>,
}

impl DownloadCache {
    pub fn on_disk() -> Self {
        let public = env::var_os(PUBLIC_FOLDER).filter(|it| !it.is_empty());
        Self {
            obtained: Memo::default(),
            own: cache_folder().map(|cache| Store::new(cache.join(FOLDER), MOST_BYTES)),
            public: public.map(|folder| Store::new(folder.into(), MOST_BYTES)),
        }
    }

    pub fn keep(&self, key: &str, downloaded: &Downloaded) {
        // A cache that cannot be written only costs another download.
        let Ok(entry) = pack(downloaded) else { return };
        let public = if downloaded.logins == Logins::None { self.public.as_ref() } else { None };
        for store in self.own.iter().chain(public) {
            store.write(&digest(key.as_bytes()), &entry);
        }
    }

    /// Whoever asks second waits for the first.
    fn once(&self, key: &String, obtain: impl FnOnce() -> Obtained) -> Obtained {
        self.obtained.get_or_default(key).get_or_init(obtain).clone()
    }
}

impl Programs {
    /// All its files, or `None` if they are neither in the cache nor may be fetched.
    pub fn fetch(&self, wanted: &impl Fetchable) -> Result<Option<Files>, Failure> {
        let key = wanted.key();
        let obtained = self.downloads.once(&key, || {
            if let Some(kept) = self.kept(&key) {
                return Ok(Some(kept.into()));
            }
            let downloaded = self.download(wanted)?;
            downloaded.iter().for_each(|it| self.downloads.keep(&key, it));
            Ok(downloaded)
        });
        Ok(obtained?.map(|it| it.files.clone()))
    }

    /// Passes the cache by, and leaves it to the caller what to keep.
    pub fn fetch_anew(&self, wanted: &impl Fetchable) -> Obtained {
        self.downloads.once(&wanted.key(), || self.download(wanted))
    }

    /// What an earlier run kept, unless it can move and this run may fetch it.
    pub fn kept(&self, key: &str) -> Option<Downloaded> {
        let DownloadCache { own, public, .. } = &self.downloads;
        let entry = own.iter().chain(public).find_map(|it| it.read(&digest(key.as_bytes())))?;
        unpack(&entry).filter(|it| it.is_fixed || !self.may_fetch)
    }

    /// Logins come from too many places to tell whether one was sent. Only a download that
    /// succeeds without any is known to be public.
    fn download(&self, wanted: &impl Fetchable) -> Obtained {
        if !self.may_fetch {
            return Ok(None);
        }
        let has_login_in_address =
            !redact::secrets_in(&wanted.key()).is_empty() || self.mirrors.may_hold_logins();
        if self.downloads.public.is_some() && !has_login_in_address {
            let fetcher = Fetcher::new(self, Logins::None)?;
            if wanted.is_fixed(&fetcher)
                && let Ok(files) = wanted.download(&fetcher)
            {
                return Ok(Some(Downloaded { files, is_fixed: true, logins: Logins::None }.into()));
            }
        }
        let fetcher = Fetcher::new(self, Logins::Own)?;
        let files = wanted.download(&fetcher).map_err(|mut failure| {
            failure.problem.message = self.mirrors.left_out_of(&failure.problem.message);
            failure
        })?;
        let is_fixed = wanted.is_fixed(&fetcher);
        Ok(Some(Downloaded { files, is_fixed, logins: Logins::Own }.into()))
    }
}

/// One byte that says whether it is fixed, and then a tar archive.
fn pack(downloaded: &Downloaded) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(vec![u8::from(downloaded.is_fixed)]);
    for (name, bytes) in &downloaded.files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        archive.append_data(&mut header, name, bytes.as_slice())?;
    }
    archive.into_inner()
}

fn unpack(entry: &[u8]) -> Option<Downloaded> {
    let (is_fixed, archive) = entry.split_first()?;
    let mut files = Files::new();
    for file in tar::Archive::new(archive).entries().ok()? {
        let (mut file, mut bytes) = (file.ok()?, Vec::new());
        file.read_to_end(&mut bytes).ok()?;
        files.push((String::from_utf8_lossy(&file.path_bytes()).into_owned(), bytes));
    }
    Some(Downloaded { files, is_fixed: *is_fixed == 1, logins: Logins::Own })
}
