//! Opens the pins and the other repositories that a change needs. Most need none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::diff::RevisionDiff;
use super::identity::DeploymentId;
use super::planned::PlannedDeployment;
use super::plans::Plans;
use super::promotion::Promotion;
use crate::common::{Problem, RepoPath, Side, Sides};
use crate::input::git::{FileTree, Pin, PinReader, Pinned};
use crate::input::revision::{CHART_FILE, ExternalRevision, Revision, TreeRef};
use crate::render::helm::chart;
use crate::render::{Origin, RemoteFiles, RemoteRevision, RenderSource, Source};

/// Opens external revisions between two rounds of discovery.
pub struct Trees<'a> {
    diff: &'a RevisionDiff<'a>,
    /// The other repositories that are open.
    remotes: BTreeMap<TreeRef, RemoteFiles>,
}

impl<'a> Trees<'a> {
    pub fn new(diff: &'a RevisionDiff<'a>) -> Self {
        Self { diff, remotes: BTreeMap::new() }
    }

    /// Returns whether any was opened, in which case the plans have to be made again.
    pub fn open_needed(
        &mut self,
        plans: &Plans,
        deployer_files: &Sides<BTreeSet<RepoPath>>,
    ) -> bool {
        if self.replace_short(plans) {
            return true;
        }
        let (toolchain, head) = (self.diff.context.toolchain, self.diff.revision(Side::Head));
        let reader = std::cell::LazyCell::new(|| head.repository.git().map(PinReader::new));
        let mut has_opened = false;
        for at in needed(self.diff, plans, deployer_files) {
            if let Some(remote) = remote(&at) {
                let cached = remote.cached(toolchain).map(Ok);
                let Some(files) = cached.or_else(|| remote.fetch(toolchain).transpose()) else {
                    continue;
                };
                self.add_remote(&at, files);
            } else {
                head.trees().insert(at.clone(), own_tree(self.diff, reader.as_ref(), &at.pin));
            }
            has_opened = true;
        }
        has_opened
    }

    /// Has the cache keep the files that were read of each other repository.
    pub fn keep(self) {
        let (toolchain, head) = (self.diff.context.toolchain, self.diff.revision(Side::Head));
        for (remote, files) in self.remotes.iter().filter_map(|(at, it)| Some((remote(at)?, it))) {
            remote.keep(toolchain, files, |blob| head.trees().was_read(blob));
        }
    }

    /// Fetches the repositories of which the plans read more than the cache has kept. Returns
    /// whether there were any.
    fn replace_short(&mut self, plans: &Plans) -> bool {
        if self.remotes.is_empty() {
            return false;
        }
        let (toolchain, trees) =
            (self.diff.context.toolchain, self.diff.revision(Side::Head).trees());
        // A deployment that the change does not reach may still be rendered for a lookup.
        for source in plans.0.values().flatten().flatten().flat_map(|it| &it.plan.sources) {
            if let Some(tree) = source.files.tree()
                && !matches!(source.renderer, RenderSource::Unsupported { .. })
            {
                let inputs = source.inputs_in(tree).files;
                let blobs = inputs.iter().filter_map(|file| tree.revision.tree.get(file));
                blobs.for_each(|blob| trees.note_read(blob));
            }
        }
        let short = self.remotes.extract_if(.., |_, it| it.fall_short(|blob| trees.was_read(blob)));
        let short: Vec<TreeRef> = short.map(|(at, _)| at).collect();
        for at in &short {
            let fetched = remote(at).and_then(|it| it.fetch(toolchain).transpose());
            let reason = "its source is in another repository, and not all of it is cached";
            let problem = Problem::new(reason).help("Run with `--fetch` to check it.");
            self.add_remote(at, fetched.unwrap_or(Err(problem)));
        }
        !short.is_empty()
    }

    fn add_remote(&mut self, at: &TreeRef, files: Result<RemoteFiles, Problem>) {
        let head = self.diff.revision(Side::Head);
        let opened = files.and_then(|files| {
            // What was rendered from the cache's part is no render of the whole.
            let part =
                if matches!(files.origin, Origin::Cache { .. }) { "cached" } else { "whole" };
            let id = format!("{} {} {part}", at.url.as_deref().unwrap_or_default(), at.pin);
            let opened = tree(head, files.tree.clone(), id, None);
            self.remotes.insert(at.clone(), files);
            opened
        });
        head.trees().insert(at.clone(), opened);
    }
}

fn remote(at: &TreeRef) -> Option<RemoteRevision<'_>> {
    Some(RemoteRevision { url: at.url.as_ref()?, pin: &at.pin })
}

/// A pin that the change does not reach may still hold deployers, whose own sources it does.
fn needed(
    diff: &RevisionDiff<'_>,
    plans: &Plans,
    deployer_files: &Sides<BTreeSet<RepoPath>>,
) -> BTreeSet<TreeRef> {
    let mut needed = BTreeSet::new();
    for (id, sides) in &plans.0 {
        let sources = sides.iter().flatten().flat_map(|it| &it.plan.sources);
        let unopened: Vec<TreeRef> = sources.filter_map(Source::unopened).collect();
        let holds_deployers = |side: Side| {
            let promoted = DeploymentId { promotion: Promotion::OfOwnPin, ..id.clone() };
            let holds = |it: &PlannedDeployment| it.reads_any(side.of(deployer_files));
            plans.get(side, &promoted).is_some_and(holds)
        };
        // A pinned generator decides which Applications there are.
        let is_generator = id.kind.is_generator();
        needed.extend(unopened.iter().filter(|at| is_generator && at.url.is_none()).cloned());
        if !unopened.is_empty()
            && (diff.reaches(sides) || Side::BOTH.into_iter().any(holds_deployers))
        {
            needed.extend(unopened);
        }
    }
    needed
}

fn own_tree(
    diff: &RevisionDiff<'_>,
    reader: Option<&PinReader<'_>>,
    pin: &Pin,
) -> Result<ExternalRevision, Problem> {
    let no_git = || {
        Problem::new(format!("its source is pinned to `{pin}`, and two folders have no history"))
            .help("Run vctlint in the repository.")
    };
    let opened = reader.ok_or_else(no_git).and_then(|reader| {
        let Pinned { tree: files, commit, name } = reader.read(pin)?;
        let found = name.filter(|name| name != pin.text());
        let tree = tree(diff.revision(Side::Head), files, commit, found)?;
        // A tag of that name may be of something else.
        if matches!(pin, Pin::Chart { .. }) && !has_chart(&tree.revision, pin) {
            let reason = format!("the tag for `{pin}` has another version of its chart");
            let help = "Tag the commit that has this version as `CHART-VERSION`.";
            return Err(Problem::new(reason).help(help));
        }
        Ok(tree)
    });
    // A chart's new version has no tag until it is merged.
    opened.or_else(|problem| {
        let has_it = |side: &Side| has_chart(diff.revision(*side), pin);
        let side = Side::BOTH.into_iter().find(has_it).ok_or(problem)?;
        let revision = diff.revision(side);
        tree(revision, FileTree::clone(&revision.tree), format!("{side:?}"), None)
    })
}

fn has_chart(revision: &Revision, pin: &Pin) -> bool {
    let Pin::Chart { name, .. } = pin else { return false };
    let mut charts =
        revision.charts.iter().filter_map(|it| chart::document(revision, it, CHART_FILE));
    charts.any(|chart| {
        chart.text_at("name") == Some(name)
            && chart.filled_at("version").is_some_and(|version| pin.takes_version(&version))
    })
}

fn tree(
    like: &Revision,
    files: FileTree,
    id: String,
    found: Option<String>,
) -> Result<ExternalRevision, Problem> {
    let revision = like.with_files(files);
    revision.tree.load(revision.searched_blobs())?;
    Ok(ExternalRevision { revision: Arc::new(revision), id, found, merged: vec![] })
}
