//! The values that a HelmRelease's upgrade takes from the release before it.

use std::collections::BTreeMap;

use super::plan::Plan;
use crate::common::Sides;
use crate::render::RenderSource;
use crate::render::helm::Values;

/// Under `upgrade.preserveValues`, a value that head drops stays as base had it.
pub fn preserve_values([base, head]: &mut Sides<Vec<Plan>>) {
    let earlier: BTreeMap<_, _> = base.iter().map(|plan| (&plan.id, plan)).collect();
    // The files are the chart's defaults, not the release's values.
    let is_default = |values: &&Values| matches!(values, Values::File(_) | Values::InChart(_));
    for Plan { id, deployer, sources, .. } in head {
        let old = earlier.get(&*id).filter(|live| deployer.preserves_values_of(&live.deployer));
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
