//! What Flux adds to a chart's version. Only the cluster has the real text, so a word stands in.

use crate::common::{RepoPath, encoding, yaml};
use crate::input::revision::CHART_FILE;
use crate::render::failure::Failure;
use crate::render::process::StagedFiles;

/// What Flux makes the suffix of a chart's version from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum VersionSuffix {
    /// Under `reconcileStrategy: Revision`.
    Commit,
    /// The generation of the HelmChart, with `valuesFiles`.
    Generation,
    /// From an OCIRepository.
    Digest,
}

impl VersionSuffix {
    /// Fingerprints hold it, so it never changes.
    pub fn stand_in(self) -> &'static str {
        match self {
            Self::Commit => "SOURCE-COMMIT",
            Self::Generation => "CHART-GENERATION",
            Self::Digest => "OCI-DIGEST",
        }
    }

    /// Puts it in the place of any build metadata of the chart in `folder`.
    pub(super) fn add_to(self, files: &StagedFiles, folder: &str) -> Result<(), Failure> {
        let name = format!("{folder}/{CHART_FILE}");
        let bytes = files.read(&name).unwrap_or_default();
        let file = encoding::decode(&RepoPath::new(CHART_FILE), &bytes)?;
        let root = yaml::documents(&file).into_iter().next().and_then(Result::ok);
        // Helm says what is wrong with a chart that has no version.
        let Some(version) = root.as_ref().and_then(|it| it.get("version")) else { return Ok(()) };
        let written = version.text().unwrap_or(version.span.split_line().1);
        let own = written.split('+').next().unwrap_or_default();
        let suffixed = serde_json::Value::from(format!("{own}+{}", self.stand_in()));
        // In place, so that `appVersion: 1.10` stays as it is written.
        let mut text = file.text.clone();
        text.replace_range(version.span.range.clone(), &suffixed.to_string());
        files.write(&name, text.as_bytes());
        Ok(())
    }
}
