//! Two files, or a renderer's output, as one deployment.

use super::assemble::Reached;
use super::index::Deployment;
use crate::common::{Problem, Unchecked, UncheckedLog, yaml};
use crate::input::git::{Blob, STDIN_NAME};
use crate::input::revision::{Manifest, Unread};
use crate::model::k8s::Kind;

/// They are manifests whatever they look like.
pub fn read(old: &Blob, new: &Blob, kinds: &[Kind], unchecked: &UncheckedLog) -> Reached {
    let [base, head] = [old, new].map(|blob| Manifest::read(blob, kinds));
    for problem in base.problems.iter().chain(&head.problems) {
        unchecked.add(Unchecked::fatal(&new.path, problem.clone()));
    }
    for (side, is_head) in [(&base, false), (&head, true)] {
        if side.objects.is_empty() && side.problems.is_empty() {
            let problem = Problem::new("it holds no Kubernetes object")
                .help("If it is a renderer's output, check that the renderer succeeded.");
            match yaml::documents(&side.file).is_empty() {
                false => unchecked.add(Unchecked::fatal(&side.file.path, problem)),
                true if is_head || old.path.as_str() == STDIN_NAME => {
                    unchecked.add(Unchecked::unknowable(&side.file.path, problem))
                }
                true => {}
            }
        }
    }
    let deployments = [base, head].map(|manifest| {
        // The two are one file, whatever their names: any object may be in the broken part.
        let anything = || Unread::Unknown(new.path.clone());
        let unread = Vec::from_iter((!manifest.problems.is_empty()).then(anything));
        let objects = manifest.objects;
        let objects = objects.into();
        [Deployment { objects, unread, ..Deployment::folder(&new.path) }].into_iter().collect()
    });
    Reached { deployments, ..Reached::default() }
}
