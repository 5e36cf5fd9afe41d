//! Argo CD's certificates for hosts with an authority of their own.

use std::path::PathBuf;

/// What the plugin's render and its check both trust. Elsewhere there are none.
#[derive(Default)]
pub struct Certificates {
    /// It has a file for each such host.
    pub folder: Option<PathBuf>,
    /// The address of the Application's own repository.
    pub repository: String,
}

impl Certificates {
    /// Helm's flag for the chart repository at `url`.
    pub fn for_helm(&self, url: &str) -> Option<String> {
        self.file_for(url).map(|file| format!("--ca-file={}", file.display()))
    }

    /// Git's variable. Argo CD gives Kustomize that of the Application's repository for any base.
    pub fn for_git(&self) -> Option<(&'static str, PathBuf)> {
        self.file_for(&self.repository).map(|file| ("GIT_SSL_CAINFO", file))
    }

    fn file_for(&self, url: &str) -> Option<PathBuf> {
        let authority = url.strip_prefix("https://")?.split('/').next()?;
        let host = authority.rsplit('@').next()?.split(':').next()?;
        Some(self.folder.as_ref()?.join(host)).filter(|file| file.is_file())
    }
}
