//! Values that differ between renders, hidden alike in base and head.

use crate::cluster::Deployment;
use crate::render::{RANDOM, Volatile};
use crate::yaml::Node;

/// Fingerprints hold it, so it never changes.
const EARLIER_RANDOM: &str = "(an earlier random value)";

/// Hides the values on both sides. In a claim template the difference is kept, if anything else
/// changes: that sync then sends a new random value, and is refused.
pub fn mask(
    mut base: Option<&mut Deployment>,
    mut head: Option<&mut Deployment>,
    volatile: &[Volatile],
) {
    for deployment in [base.as_deref_mut(), head.as_deref_mut()].into_iter().flatten() {
        overwrite(deployment, volatile.iter(), RANDOM);
    }
    if let (Some(base), Some(head)) = (base, head)
        && !base.objects.iter().map(|it| &it.root).eq(head.objects.iter().map(|it| &it.root))
    {
        let in_templates = volatile.iter().filter(|it| it.is_in_claim_template());
        overwrite(base, in_templates, EARLIER_RANDOM);
    }
}

fn overwrite<'a>(
    deployment: &mut Deployment,
    volatile: impl Iterator<Item = &'a Volatile>,
    text: &str,
) {
    for value in volatile {
        // A place of its own, so that no excerpt shows the rendered value.
        value
            .overwrite(&mut deployment.objects, &Node::synthetic(&deployment.path).with_text(text));
    }
}
