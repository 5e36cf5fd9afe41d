//! What differs between renders although nothing changed, hidden alike in base and head: random
//! values, and Flux's suffix to a chart's version.

use super::index::Deployment;
use crate::common::Sides;
use crate::common::yaml::Node;
use crate::render::helm::VersionSuffix;
use crate::render::{EARLIER_RANDOM, RANDOM, Volatile};

/// Hides the values on both sides. In a claim template or a PVC's name the difference is kept, if
/// anything else changes: that sync then sends a new random value.
pub fn mask(sides: &mut Sides<Option<Deployment>>, volatile: &[Volatile]) {
    sides.iter_mut().flatten().for_each(|it| overwrite(it, volatile.iter(), RANDOM));
    if let [Some(base), Some(head)] = sides
        && !base.has_objects_of(head)
    {
        let shaping = volatile.iter().filter(|it| it.shapes_pvcs());
        overwrite(base, shaping.clone(), EARLIER_RANDOM);
        shaping.for_each(|value| value.rename(base.objects.to_mut(), EARLIER_RANDOM));
    }
}

fn overwrite<'a>(
    deployment: &mut Deployment,
    volatile: impl Iterator<Item = &'a Volatile>,
    text: &str,
) {
    for value in volatile {
        // A place of its own, so that no excerpt shows the rendered value.
        let node = Node::synthetic(&deployment.path).with_text(text);
        value.overwrite(deployment.objects.to_mut(), &node);
    }
}

/// Both sides were rendered with one stand-in for Flux's suffix to the chart's version. This makes
/// base's another where the suffix moves, and takes it out where it decides nothing.
pub fn settle_version_suffix(sides: &mut Sides<Option<Deployment>>) {
    let [old, new] = sides.each_ref().map(|it| it.as_ref()?.deployer.chart_version().cloned());
    if let ([Some(base), Some(head)], Some(old), Some(new)) = (&mut *sides, &old, &new)
        && old.version == new.version
    {
        let Some(suffix) = old.suffix.filter(|it| Some(*it) == new.suffix) else { return };
        let has_moved = match suffix {
            VersionSuffix::Commit => !base.has_objects_of(head),
            VersionSuffix::Generation | VersionSuffix::Digest => old.source != new.source,
        };
        if has_moved {
            let stand_in = suffix.stand_in();
            return replace(base, &[stand_in.to_owned()], &format!("EARLIER-{stand_in}"));
        }
    }
    for (side, version) in sides.iter_mut().zip([old, new]) {
        if let Some((deployment, suffix)) = side.as_mut().zip(version.and_then(|it| it.suffix)) {
            // A label cannot hold `+`, so charts write another sign.
            replace(deployment, &["+", "_", "-"].map(|it| [it, suffix.stand_in()].concat()), "");
        }
    }
}

fn replace(deployment: &mut Deployment, olds: &[String], new: &str) {
    let change = |text: &str| olds.iter().fold(text.to_owned(), |text, old| text.replace(old, new));
    for object in deployment.objects.to_mut() {
        object.root = object.root.with_texts(&change);
        object.name = change(&object.name);
    }
}
