//! What a HelmRelease's upgrade takes from the release before it: values, and the chart's version.

use std::collections::BTreeMap;

use super::plan::Plan;
use crate::common::Sides;
use crate::compare::index::Deployment;
use crate::render::RenderSource;
use crate::render::helm::{Values, VersionSuffix};
use crate::sync::flux::ChartVersion;

/// Under `upgrade.preserveValues`, a value that head drops stays as base had it.
pub fn preserve_values([base, head]: &mut Sides<Vec<Plan>>) {
    let earlier = std::cell::LazyCell::new(|| {
        base.iter().map(|plan| (&plan.id, plan)).collect::<BTreeMap<_, _>>()
    });
    // The files are the chart's defaults, not the release's values.
    let is_default = |values: &&Values| matches!(values, Values::File(_) | Values::InChart(_));
    for Plan { id, deployer, sources, .. } in head {
        let Some(release) = deployer.helm_release().filter(|it| it.preserves_values) else {
            continue;
        };
        let is_upgraded = |plan: &&&Plan| {
            plan.deployer.helm_release().is_some_and(|old| old.new_identity(release).is_none())
        };
        let old = earlier.get(&*id).filter(is_upgraded);
        let old = old.and_then(|plan| plan.renderers().find_map(RenderSource::helm));
        if let (Some(old), Some(RenderSource::Helm(new))) =
            (old, sources.first_mut().map(|source| &mut source.renderer))
            && old.values != new.values
        {
            let own = new.values.iter().take_while(is_default).count();
            new.values.splice(own..own, old.values.iter().skip_while(is_default).cloned());
        }
    }
}

/// Both sides were rendered with one stand-in for Flux's suffix to the chart's version. This makes
/// base's another where the suffix moves, and takes it out where it decides nothing.
pub fn settle_version_suffix(sides: &mut Sides<Option<Deployment>>) {
    let version = |side: &Option<Deployment>| -> Option<ChartVersion> {
        side.as_ref()?.deployer.helm_release()?.chart_version.clone()
    };
    let [old, new] = sides.each_ref().map(version);
    if let ([Some(base), Some(head)], Some(old), Some(new)) = (&mut *sides, &old, &new)
        && old.version == new.version
    {
        let Some(suffix) = old.suffix.filter(|_| old.suffix == new.suffix) else { return };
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
