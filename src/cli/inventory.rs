//! `vctlint inventory`.

use super::args::InventoryArgs;
use super::check::take_inventory;
use super::checking::{self, finding_programs};
use super::live;
use super::output::{Output, Status};
use crate::common::{Problem, drop_in_background};
use crate::input::git::{Base, Git, Head, Repository};
use crate::report::formats::{Terminal, render_inventory};

pub fn inventory(args: &InventoryArgs, terminal: Terminal) -> Result<Output, Problem> {
    let head = args.head.as_deref().map_or(Head::WorkTree, Head::Revision);
    let repository = Repository::open(&Git::here(), &head)?;
    let (settings, _) = checking::settings_of(&repository, args.config.as_deref(), &args.finding)?;
    let located: Vec<_> = args.paths.iter().map(|path| (path, repository.locate(path))).collect();
    let base = Base::nothing("an inventory").deploying(settings.default_branch.as_deref());
    let (snapshots, _) = repository.compare_with(base)?;
    let scope = checking::scope_of(located, &snapshots)?;
    let (programs, live) = (finding_programs(&args.finding)?, live::snapshots(&args.finding.live)?);
    let inventory = take_inventory(&snapshots, &scope, &settings, &programs, &live)?;
    drop_in_background(snapshots);
    let is_incomplete = inventory.is_incomplete || (args.strict && !inventory.unseen.is_empty());
    Ok(Output {
        status: if is_incomplete { Status::CouldNotCheck } else { Status::Passed },
        ..Output::of(render_inventory(&inventory, args.format, terminal))
    })
}
