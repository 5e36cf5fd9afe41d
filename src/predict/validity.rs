//! Under force, any mistake that the API server finds costs the PVCs. This lists the edits that
//! could hold one which is not looked for here.

use super::update::Update;
use crate::common::Problem;
use crate::common::yaml::{Difference, Edit};
use crate::model::k8s::is_label_value;
use crate::model::storage::RetentionPolicy;
use crate::sync::SyncOption;

/// Fields of a pod that take nearly any value.
const FREE_FORM: [&str; 6] = ["image", "env", "envFrom", "args", "command", "resources"];

pub fn note_unvalidated(Update { base, head, .. }: Update<'_>, option: &SyncOption) {
    let volumes = base.model.volumes.iter().filter(|volume| volume.pvcs().is_some());
    if volumes.clone().all(|volume| volume.on_removal.policy == RetentionPolicy::Kept) {
        return;
    }
    let differences = Difference::between("", &base.object.root, &head.object.root);
    let Some(Difference { edit, .. }) = differences.into_iter().find(may_be_invalid) else {
        return;
    };
    let message = format!(
        "if the API server finds `{}` invalid, {} deletes {} with its data",
        edit.subject, option.title, head.object
    );
    head.not_checked(
        Problem::new(message)
            .help("Try it with `kubectl apply --dry-run=server` before the merge."),
    );
}

fn may_be_invalid(Difference { path, edit: edit @ Edit { new, .. } }: &Difference) -> bool {
    let has_key = |wanted: &[&str]| path.keys().any(|key| wanted.contains(&key));
    match new {
        None => false,
        Some(new) if has_key(&["labels"]) => new.has_text(|text| !is_label_value(text)),
        Some(_) => edit.subject.is_under("spec.template.spec") && !has_key(&FREE_FORM),
    }
}
