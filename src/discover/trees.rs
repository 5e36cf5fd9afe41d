//! Opens the pins and the other repositories that a change needs. Most need none.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::change::RevisionDiff;
use super::identity::{DeploymentId, DeploymentKind};
use super::planned::PlannedDeployment;
use super::plans::Plans;
use super::promotion::Promotion;
use crate::common::{Problem, RepoPath, Side, Sides};
use crate::input::git::{FileTree, Pin, PinReader, Pinned};
use crate::input::revision::{CHART_FILE, ExternalRevision, Revision, TreeRef};
use crate::render::helm::chart;
use crate::render::{Origin, RemoteFiles, RemoteRevision, RenderSource, Source};

/// The other repositories that are open.
type Remotes = BTreeMap<TreeRef, RemoteFiles>;

/// Opens trees, and has `discover` make the plans again, until those need no more.
pub fn open_needed<T>(
    change: &RevisionDiff<'_>,
    deployer_files: &Sides<BTreeSet<RepoPath>>,
    mut found: (Plans, T),
    discover: impl Fn(Plans) -> (Plans, T),
) -> (Plans, T) {
    let (toolchain, trees) = (change.context.toolchain, change.revision(Side::Head).trees());
    let mut remotes = Remotes::new();
    while replace_short(change, &found.0, &mut remotes)
        || open(change, needed(change, &found.0, deployer_files), &mut remotes)
    {
        found = discover(found.0);
    }
    for (at, files) in &remotes {
        remote(at).iter().for_each(|it| it.keep(toolchain, files, |blob| trees.was_read(blob)));
    }
    found
}

/// Returns whether any was opened.
fn open(change: &RevisionDiff<'_>, needed: BTreeSet<TreeRef>, remotes: &mut Remotes) -> bool {
    let (toolchain, head) = (change.context.toolchain, change.revision(Side::Head));
    let reader = std::cell::LazyCell::new(|| head.repository.git().map(PinReader::new));
    let mut has_opened = false;
    for at in needed {
        let tree = match remote(&at) {
            Some(remote) => {
                let files = remote.cached(toolchain).map(Ok);
                let files = files.or_else(|| remote.fetch(toolchain).transpose());
                let Some(files) = files else { continue };
                files.and_then(|files| remote_tree(head, &at, files, remotes))
            }
            None => own_tree(change, reader.as_ref(), &at.pin),
        };
        head.trees().insert(at, tree);
        has_opened = true;
    }
    has_opened
}

/// Fetches the repositories of which the plans read more than the cache has kept. Returns whether
/// there were any.
fn replace_short(change: &RevisionDiff<'_>, plans: &Plans, remotes: &mut Remotes) -> bool {
    if remotes.is_empty() {
        return false;
    }
    let head = change.revision(Side::Head);
    // A deployment that the change does not reach may still be rendered for a lookup.
    for source in plans.0.values().flatten().flatten().flat_map(|it| &it.plan.sources) {
        if let Some(tree) = source.files.tree()
            && !matches!(source.renderer, RenderSource::Unsupported { .. })
        {
            let inputs = source.inputs_in(tree).files;
            let blobs = inputs.iter().filter_map(|file| tree.revision.snapshot.get(file));
            blobs.for_each(|blob| head.trees().note_read(blob));
        }
    }
    let short = remotes.extract_if(.., |_, it| it.fall_short(|blob| head.trees().was_read(blob)));
    let short: Vec<TreeRef> = short.map(|(at, _)| at).collect();
    for at in &short {
        let fetched = remote(at).and_then(|it| it.fetch(change.context.toolchain).transpose());
        let fetched = fetched.unwrap_or_else(|| {
            Err(Problem::new("its source is in another repository, and not all of it is cached")
                .help("Run with `--fetch` to check it."))
        });
        head.trees().insert(at.clone(), fetched.and_then(|it| remote_tree(head, at, it, remotes)));
    }
    !short.is_empty()
}

fn remote(at: &TreeRef) -> Option<RemoteRevision<'_>> {
    Some(RemoteRevision { url: at.url.as_ref()?, pin: &at.pin })
}

fn remote_tree(
    like: &Revision,
    at: &TreeRef,
    files: RemoteFiles,
    remotes: &mut Remotes,
) -> Result<ExternalRevision, Problem> {
    // What was rendered from the cache's part is no render of the whole.
    let part = if matches!(files.origin, Origin::Cache { .. }) { "cached" } else { "whole" };
    let id = format!("{} {} {part}", at.url.as_deref().unwrap_or_default(), at.pin);
    let tree = tree(like, files.snapshot.clone(), id, None);
    remotes.insert(at.clone(), files);
    tree
}

/// A pin that the change does not reach may still hold deployers, whose own sources it does.
fn needed(
    change: &RevisionDiff<'_>,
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
        let is_generator = id.kind == DeploymentKind::ApplicationSet;
        needed.extend(unopened.iter().filter(|at| is_generator && at.url.is_none()).cloned());
        if !unopened.is_empty()
            && (change.reaches(sides) || Side::BOTH.into_iter().any(holds_deployers))
        {
            needed.extend(unopened);
        }
    }
    needed
}

fn own_tree(
    change: &RevisionDiff<'_>,
    reader: Option<&PinReader<'_>>,
    pin: &Pin,
) -> Result<ExternalRevision, Problem> {
    let no_git = || {
        Problem::new(format!("its source is pinned to `{pin}`, and two folders have no history"))
            .help("Run vctlint in the repository.")
    };
    let opened = reader.ok_or_else(no_git).and_then(|reader| {
        let Pinned { snapshot, commit, name } = reader.read(pin)?;
        let found = name.filter(|name| name != pin.text());
        let tree = tree(change.revision(Side::Head), snapshot, commit, found)?;
        // A tag of that name may be of something else.
        match matches!(pin, Pin::Chart { .. }) && !has_chart(&tree.revision, pin) {
            true => {
                Err(Problem::new(format!("the tag for `{pin}` has another version of its chart"))
                    .help("Tag the commit that has this version as `CHART-VERSION`."))
            }
            false => Ok(tree),
        }
    });
    match opened {
        Ok(tree) => Ok(tree),
        // A chart's new version has no tag until it is merged.
        Err(problem) => {
            let has_it = |side: &Side| has_chart(change.revision(*side), pin);
            let side = Side::BOTH.into_iter().find(has_it).ok_or(problem)?;
            let revision = change.revision(side);
            tree(revision, FileTree::clone(&revision.snapshot), format!("{side:?}"), None)
        }
    }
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
    revision.snapshot.load(revision.searched_blobs())?;
    Ok(ExternalRevision { revision: Arc::new(revision), id, found, merged: vec![] })
}
