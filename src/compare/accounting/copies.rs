//! A deleted deployer whose address is not this repository's, but whose folder is here and holds
//! storage. It may deploy a copy of this repository.

use super::unjudged::Unjudged;
use crate::common::{Problem, RepoPath, Side, Unchecked};
use crate::compare::assemble::Reached;
use crate::compare::index::Deployment;
use crate::compare::lifecycle::Lifecycle;
use crate::discover::{Change, written_sources};
use crate::model::outcome::Cause;

pub fn deleted_deployers(change: &Change<'_>, reached: &Reached) -> Vec<Unjudged> {
    let base = change.revision(Side::Base);
    let may_be_deployed = |folder: &RepoPath| {
        !folder.is_root()
            && !reached.coverage.is_deployed(folder)
            && base.snapshot.beneath(folder).any(|(file, _)| change.shows_storage(Side::Base, file))
    };
    let unjudged = |deployment: &Deployment| {
        let (Lifecycle::Deleted { .. }, Some(owner)) = (&deployment.lifecycle, &deployment.owner)
        else {
            return None;
        };
        if !deployment.objects.is_empty() {
            return None;
        }
        let (object, file) = (&owner.object, owner.object.span().path());
        let beside = base.objects(file);
        let mut folders = written_sources(object, &beside).into_iter().map(|(_, folder)| folder);
        let folder = folders.find(may_be_deployed)?;
        let why = Problem::new(format!(
            "{object} is deleted with all that it deploys, and its source may be a copy of \
             `{folder}`, which holds storage"
        ))
        .help("If its address names this repository, add it as a `[[source]]` in vctlint.toml.");
        Some(Unjudged {
            deployment: deployment.clone(),
            object: object.clone(),
            causes: vec![Cause::removal(object)],
            why: Unchecked::unknowable(file, why.at(object.span())),
        })
    };
    Side::Base.of(&reached.deployments).iter().filter_map(|it| unjudged(it)).collect()
}
