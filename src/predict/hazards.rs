//! Changes that do nothing now but set a trap for a later sync.

use super::controller::Subject;
use super::deployer;
use super::outcome::{Effect, Prediction};
use crate::deployment::RANDOM;
use crate::edit::Edit;
use crate::object::Kind;
use crate::rules::Rule;
use crate::storage::model::{Fate, Volume};
use crate::yaml::{Entry, Node};

/// Labels that move with every release.
const VERSION_KEYS: [&str; 5] = [
    "helm.sh/chart",
    "chart",
    "app.kubernetes.io/version",
    "version",
    "app.kubernetes.io/revision",
];

pub fn judge(base: Option<&Subject<'_>>, head: &Subject<'_>) -> Vec<Prediction> {
    let volatile = (base.is_none() && !head.deployment.has_known_templates)
        .then(|| volatile_template(head))
        .flatten();
    volatile.into_iter().chain(delete_policy(base, head)).collect()
}

/// In an existing StatefulSet the same edit is refused at once, so only new ones are looked at.
fn volatile_template(head: &Subject<'_>) -> Option<Prediction> {
    let is_volatile = |entry: &&Entry| {
        let has_digit = entry.node.to_string().contains(|c: char| c.is_ascii_digit());
        // kubectl drops a null label on creation, but sends it with every later apply.
        entry.node.is_null()
            || entry.node.text() == Some(RANDOM)
            || (VERSION_KEYS.contains(&&*entry.key) && has_digit)
    };
    let mut causes = Vec::new();
    for Volume { claim, .. } in
        head.model.volumes.iter().filter(|_| head.object.is(Kind::STATEFUL_SET))
    {
        for map in ["metadata.labels", "metadata.annotations"] {
            let entries = claim.tree.written.at(map).map_or(&[][..], Node::entries);
            causes.extend(entries.iter().filter(is_volatile).map(|entry| {
                let field = format!("{}.{map}[\"{}\"]", claim.tree.field, entry.key);
                Edit::new(field, None, Some(&entry.node))
            }));
        }
    }
    let headline = format!(
        "Later updates of {} will be refused: its claim template holds a value that does not stay \
         the same",
        head.object,
    );
    (!causes.is_empty()).then(|| {
        Prediction::new(Rule::VolatileClaimTemplate, headline)
            .effect(Effect::Hazard)
            .causes(causes)
            .help(
                "Take it out before the first sync: afterwards, removing it is refused too. Keep \
                 to labels that never change, such as those of the selector.",
            )
    })
}

fn delete_policy(base: Option<&Subject<'_>>, head: &Subject<'_>) -> Option<Prediction> {
    let deleting = |subject: &Subject<'_>| {
        let mut retentions = subject.model.volumes.iter().map(|volume| &volume.on_removal);
        retentions.find(|it| it.fate == Fate::Deleted && it.written.is_some()).cloned()
    };
    let retention = deleting(head)?;
    let (switch, written) = (retention.switch?, retention.written.as_ref()?);
    let had_policy = base.is_some_and(|base| deleting(base).is_some());
    let before = base.and_then(|base| base.model.volumes.first()?.on_removal.written.as_ref());
    let policy = Edit::new(switch.field, before, Some(written));
    let object = head.object;

    let force = deployer::forcing_mark(head);
    let was_forced = base.is_some_and(|base| deployer::forcing_mark(base).is_some());
    let prediction = match force {
        Some(_) if had_policy && was_forced => return None,
        Some(mark) => Prediction::new(
            Rule::DeletePolicyAdded,
            format!(
                "A later sync can delete the PVCs of {object}: {} and {} replaces it by force",
                retention.reason()?,
                mark.title
            ),
        )
        .effect(Effect::Hazard)
        .causes(if had_policy { [mark.edit(), policy] } else { [policy, mark.edit()] })
        .help(format!("Drop the forced replace, or set `{}: {}`.", switch.field, switch.keep)),
        None if had_policy || base.is_none() => return None,
        None => Prediction::new(
            Rule::DeletePolicyAdded,
            format!("From this sync on, removing or renaming {object} deletes its PVCs"),
        )
        .causes([policy])
        .help("Nothing is deleted now. Make sure that the data is backed up or can be rebuilt."),
    };
    Some(prediction.claims(head.model.claims()))
}
