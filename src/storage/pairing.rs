//! Pairs base objects with head objects, once, by identity and never by file alone.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use crate::deployer::Tool;
use crate::deployment::{Deployed, Deployment};
use crate::object::{Identity, Object};
use crate::path::RepoPath;
use crate::place::TextFile;

#[derive(Clone, Copy)]
pub enum Pair<T> {
    Added(T),
    Removed(T),
    Kept { base: T, head: T },
}

impl<T> Pair<T> {
    pub fn base(&self) -> Option<&T> {
        match self {
            Self::Removed(base) | Self::Kept { base, .. } => Some(base),
            Self::Added(_) => None,
        }
    }

    pub fn head(&self) -> Option<&T> {
        match self {
            Self::Added(head) | Self::Kept { head, .. } => Some(head),
            Self::Removed(_) => None,
        }
    }

    /// Head if there is one, else base.
    pub fn latest(&self) -> &T {
        match self {
            Self::Added(it) | Self::Removed(it) | Self::Kept { head: it, .. } => it,
        }
    }

    pub fn sides(&self) -> impl Iterator<Item = &T> {
        self.base().into_iter().chain(self.head())
    }
}

impl Pair<Deployed<'_>> {
    pub fn is_changed(&self) -> bool {
        !matches!(self, Self::Kept { base, head } if base.object.root == head.object.root)
    }
}

/// Every copy of one object, on both sides.
#[derive(Default)]
struct Copies<'a> {
    base: Vec<Deployed<'a>>,
    head: Vec<Deployed<'a>>,
}

pub struct Paired<'a> {
    pub pairs: Vec<Pair<Deployed<'a>>>,
    /// Objects that seem removed, each with the unread file that it may now be in.
    pub out_of_sight: Vec<(&'a Object, &'a TextFile)>,
}

pub fn pair<'a>(base: &'a [Deployment], head: &'a [Deployment]) -> Paired<'a> {
    let mut by_identity: BTreeMap<Identity<'_>, BTreeMap<(&str, Option<&str>), Copies<'_>>> =
        BTreeMap::new();
    for (deployments, is_head) in [(base, false), (head, true)] {
        for deployment in deployments {
            for object in &deployment.objects {
                let by_deployment = by_identity.entry(object.identity()).or_default();
                let copies = by_deployment
                    .entry((&deployment.name, deployment.cluster.as_deref()))
                    .or_default();
                let side = if is_head { &mut copies.head } else { &mut copies.base };
                side.push(Deployed { deployment, object });
            }
        }
    }
    let (mut pairs, mut out_of_sight) = (Vec::new(), Vec::new());
    for by_deployment in by_identity.into_values() {
        let mut moved = Copies::default();
        for copies in by_deployment.into_values() {
            pair_in_deployment(copies, &mut pairs, &mut moved);
        }
        pair_alike(&mut moved, &mut pairs, |base, head| {
            base.deployment.may_share_cluster(head.deployment)
        });
        for base in moved.base {
            match hiding_place(&base, head) {
                Some(file) => out_of_sight.push((base.object, file)),
                None => pairs.push(Pair::Removed(base)),
            }
        }
        pairs.extend(moved.head.into_iter().map(Pair::Added));
    }
    Paired { pairs, out_of_sight }
}

fn pair_in_deployment<'a>(
    copies: Copies<'a>,
    pairs: &mut Vec<Pair<Deployed<'a>>>,
    moved: &mut Copies<'a>,
) {
    match (copies.base.as_slice(), copies.head.as_slice()) {
        // Of a deployer's duplicates, the last wins.
        (&[.., base], &[.., head]) if head.deployment.deployer.tool != Tool::Unknown => {
            return pairs.push(Pair::Kept { base, head });
        }
        (&[base], &[head]) => return pairs.push(Pair::Kept { base, head }),
        ([], head) => return moved.head.extend(head),
        (base, []) => return moved.base.extend(base),
        _ => {}
    }
    // One folder holds the object more than once. Files are alternatives, so the file decides.
    let mut by_file: BTreeMap<&RepoPath, Copies<'_>> = BTreeMap::new();
    for base in copies.base {
        by_file.entry(base.object.root.place.path()).or_default().base.push(base);
    }
    for head in copies.head {
        by_file.entry(head.object.root.place.path()).or_default().head.push(head);
    }
    let mut rest = Copies::default();
    for file in by_file.into_values() {
        match file.base.last() {
            Some(_) if file.head.is_empty() => rest.base.extend(file.base),
            // Within a file they are applied in order, each over what is live.
            Some(last) => pairs.extend(file.head.iter().enumerate().map(|(index, head)| {
                Pair::Kept { base: *file.base.get(index).unwrap_or(last), head: *head }
            })),
            None => rest.head.extend(file.head),
        }
    }
    pair_alike(&mut rest, pairs, is_renamed_file);
    // An alternative that is dropped removes nothing: the folder still holds the object.
    pairs.extend(rest.head.into_iter().map(Pair::Added));
}

/// Pairs leftovers one to one, the most alike first, and leaves the surplus in `copies`.
fn pair_alike<'a>(
    copies: &mut Copies<'a>,
    pairs: &mut Vec<Pair<Deployed<'a>>>,
    may_pair: impl Fn(&Deployed<'_>, &Deployed<'_>) -> bool,
) {
    let mut candidates = Vec::new();
    for (b, base) in copies.base.iter().enumerate() {
        for (h, head) in copies.head.iter().enumerate().filter(|(_, head)| may_pair(base, head)) {
            let is_same = base.object.root == head.object.root;
            candidates.push((Reverse((base.path().nearness(head.path()), is_same)), b, h));
        }
    }
    candidates.sort_unstable();
    let mut bases: Vec<_> = copies.base.drain(..).map(Some).collect();
    let mut heads: Vec<_> = copies.head.drain(..).map(Some).collect();
    for (_, b, h) in candidates {
        if let (Some(old), Some(new)) = (bases.get_mut(b), heads.get_mut(h))
            && let (Some(base), Some(head)) = (*old, *new)
        {
            pairs.push(Pair::Kept { base, head });
            (*old, *new) = (None, None);
        }
    }
    copies.base.extend(bases.into_iter().flatten());
    copies.head.extend(heads.into_iter().flatten());
}

/// Git's own test: at least half of the lines are the same.
fn is_renamed_file(base: &Deployed<'_>, head: &Deployed<'_>) -> bool {
    let [old, new] =
        [base, head].map(|it| it.object.root.place.file.text.lines().collect::<BTreeSet<_>>());
    old.intersection(&new).count() * 2 >= old.len().max(new.len())
}

/// The head file that could not be read, in which an object that seems removed may be. Nothing
/// moves into a file that the change leaves alone.
fn hiding_place<'a>(base: &Deployed<'_>, head: &'a [Deployment]) -> Option<&'a TextFile> {
    let Deployed { object, .. } = base;
    head.iter().find_map(|deployment| {
        deployment.unread.iter().map(|it| &**it).find(|file| {
            let could_be_anything = file.text.is_empty() && deployment.name == base.deployment.name;
            could_be_anything
                || file.path == *object.root.place.path()
                || (file.text.contains(&object.kind)
                    && file.text.contains(&object.name)
                    && is_changed(deployment, file))
        })
    })
}

/// By where the text is written, which for a symbolic link is its target.
fn is_changed(deployment: &Deployment, file: &TextFile) -> bool {
    let mut changes = deployment.changes.iter();
    changes.any(|it| it.new.as_ref().map_or(&it.path, |new| &new.path) == &file.path)
}
