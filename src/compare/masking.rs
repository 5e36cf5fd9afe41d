//! Values that differ between renders, hidden alike in base and head.

use super::index::Deployment;
use crate::common::yaml::Node;
use crate::render::{EARLIER_RANDOM, RANDOM, Volatile};

/// Hides the values on both sides. In a claim template or a PVC's name the difference is kept, if
/// anything else changes: that sync then sends a new random value.
pub fn mask(
    mut base: Option<&mut Deployment>,
    mut head: Option<&mut Deployment>,
    volatile: &[Volatile],
) {
    for deployment in [base.as_deref_mut(), head.as_deref_mut()].into_iter().flatten() {
        overwrite(deployment, volatile.iter(), RANDOM);
    }
    if let (Some(base), Some(head)) = (base, head)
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
        value.overwrite(
            deployment.objects.to_mut(),
            &Node::synthetic(&deployment.path).with_text(text),
        );
    }
}
