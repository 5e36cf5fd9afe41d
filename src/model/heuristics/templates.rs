//! What a chart's template says about storage, before it is rendered.

use memchr::memmem;

/// Whether it spells out a PVC or a claim template.
pub fn declares_claim(template: &[u8]) -> bool {
    holds_any(template, &["kind: PersistentVolumeClaim", "volumeClaimTemplates:"])
}

/// Whether it may print a claim, also with the help of other templates.
pub fn may_print_claim(template: &[u8]) -> bool {
    holds_any(template, &["StatefulSet", "PersistentVolumeClaim", "olumeClaimTemplate"])
}

fn holds_any(template: &[u8], words: &[&str]) -> bool {
    words.iter().any(|word| memmem::find(template, word.as_bytes()).is_some())
}
