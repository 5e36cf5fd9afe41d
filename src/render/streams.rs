//! Two files, or a renderer's output, as one deployment.

use super::manifest::Manifest;
use super::search::Search;
use super::{Rendered, Vocabulary};
use crate::deployment::{Deployment, Surroundings};
use crate::place::TextFile;
use crate::problem::{Problem, Unchecked};
use crate::source::{Blob, STDIN_NAME};
use crate::yaml;

pub fn with_streams<T>(
    old: &Blob,
    new: &Blob,
    vocabulary: &Vocabulary,
    judge: impl FnOnce(&Rendered, &dyn Surroundings) -> T,
) -> T {
    let rendered = render_streams(old, new, vocabulary);
    judge(&rendered, &Search::new(&rendered, None))
}

/// Two files that the user named. They are manifests whatever they look like.
fn render_streams(old: &Blob, new: &Blob, vocabulary: &Vocabulary) -> Rendered {
    let [base, head] = [old, new].map(|blob| Manifest::read(blob, &vocabulary.kinds));
    let mut unchecked: Vec<Unchecked> = (base.problems.iter().chain(&head.problems))
        .map(|problem| Unchecked::fatal(&new.path, problem.clone()))
        .collect();
    for (side, is_head) in [(&base, false), (&head, true)] {
        if side.objects.is_empty() && side.problems.is_empty() {
            let problem = Problem::new("it holds no Kubernetes object")
                .help("If it is a renderer's output, check that the renderer succeeded.");
            match yaml::documents(&side.file).is_empty() {
                false => unchecked.push(Unchecked::fatal(&side.file.path, problem)),
                true if is_head || old.path.as_str() == STDIN_NAME => {
                    unchecked.push(Unchecked::unknowable(&side.file.path, problem))
                }
                true => {}
            }
        }
    }
    let [base, head] = [base, head].map(|manifest| {
        // The two are one file, whatever their names: any object may be in the broken part.
        let anything = || TextFile::new(new.path.clone(), String::new());
        let unread = Vec::from_iter((!manifest.problems.is_empty()).then(anything));
        vec![Deployment { objects: manifest.objects, unread, ..Deployment::folder(&new.path) }]
    });
    Rendered { base, head, unchecked, ..Rendered::default() }
}
