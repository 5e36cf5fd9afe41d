//! Reads the fields of a deployer's object, and lists each one that no table has.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

use super::plan::UnmodelledField;
use crate::common::yaml::{Node, Value};
use crate::common::{Memo, RepoPath};
use crate::model::k8s::{Kind, Object};

/// The fields beneath `spec`, as dotted paths between blanks. A path stands for all that is beneath
/// it, and list items have no segment of their own.
pub struct FieldTable {
    pub kind: Kind,
    /// They go into the plan, or into the verdicts.
    pub modelled: &'static str,
    /// They change neither what is rendered nor what becomes of a PVC.
    pub harmless: &'static str,
    /// They may, and are not followed.
    pub not_modelled: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Understood,
    NotModelled,
    Unknown,
    /// A path that is written as one key.
    Dotted,
}

/// A table as a tree.
#[derive(Clone, Default)]
struct Section {
    /// `None` where the table only has fields beneath it.
    status: Option<Status>,
    fields: BTreeMap<&'static str, Self>,
}

/// The fields in `spec` that the table of the object's kind does not have as understood.
pub fn unmodelled(tables: &[FieldTable], object: &Object, spec: &Node) -> Vec<UnmodelledField> {
    let Some(table) = tables.iter().find(|table| object.is(&table.kind)) else { return vec![] };
    let mut found = Vec::new();
    table.tree().visit(spec, &mut vec![], &mut |path, status, node| {
        let (what, help) = match status {
            Status::Unknown => (
                "is not known to vctlint",
                "Check its spelling. If it is new, look up whether it bears on storage.",
            ),
            Status::Dotted => ("has a dot in one key", "Nest the keys, one in the other."),
            _ => ("is not modelled", "Look up whether it changes what this sync does to PVCs."),
        };
        let reason = format!("`spec.{path}` of its {} {what}", object.kind());
        found.push(UnmodelledField::new(path, reason, help, node));
    });
    found
}

impl FieldTable {
    fn tree(&self) -> Arc<Section> {
        static TREES: LazyLock<Memo<Kind, Arc<Section>>> = LazyLock::new(Memo::default);
        TREES.get(&self.kind, || {
            let lists = [
                (self.not_modelled, Status::NotModelled),
                (self.modelled, Status::Understood),
                (self.harmless, Status::Understood),
            ];
            let mut root = Section::default();
            for (list, status) in lists {
                for path in list.split_whitespace() {
                    let keys = path.split('.');
                    keys.fold(&mut root, |at, key| at.fields.entry(key).or_default()).status =
                        Some(status);
                }
            }
            // A list `sources` holds what `source` is.
            let source = root.fields.get("source").cloned();
            root.fields.extend(source.map(|it| ("sources", it)));
            Arc::new(root)
        })
    }
}

impl Section {
    /// Reports each field of `node` that is not understood. `above` holds the keys on the way.
    fn visit<'a>(
        &self,
        node: &'a Node,
        above: &mut Vec<&'a str>,
        report: &mut impl FnMut(&str, Status, &Node),
    ) {
        node.items().iter().for_each(|item| self.visit(item, above, report));
        for entry in node.entries().iter().filter(|entry| !is_unset(&entry.node)) {
            above.push(&entry.key);
            match self.fields.get(&*entry.key) {
                None if entry.key.contains('.') => {
                    report(&above.join("."), Status::Dotted, &entry.node);
                }
                Some(Self { status: Some(Status::Understood), .. }) => {}
                Some(Self { status: Some(own), .. }) => report(&above.join("."), *own, &entry.node),
                Some(section) => section.visit(&entry.node, above, report),
                None => report(&above.join("."), Status::Unknown, &entry.node),
            }
            above.pop();
        }
    }
}

/// The value at a dotted path, unless it is the empty string.
pub fn filled<'a>(node: &'a Node, path: &str) -> Option<&'a Node> {
    node.at(path).filter(|it| it.text() != Some(""))
}

/// The `components` of a block, without the missing ones under `ignoreMissingComponents`.
pub fn components(
    block: &Node,
    folder: &RepoPath,
    exists: impl Fn(&RepoPath) -> bool,
) -> Option<Node> {
    let stays = |component: &&Node| {
        let path = component.text().and_then(|text| folder.join(text));
        !block.is_true_at("ignoreMissingComponents") || path.is_some_and(|path| exists(&path))
    };
    block.get("components").map(|all| all.with_items(all.items().iter().filter(stays).cloned()))
}

/// Go reads these as if the field were left out.
fn is_unset(node: &Node) -> bool {
    match &node.value {
        Value::Null | Value::Bool(false) => true,
        Value::Text(text) => text.is_empty(),
        Value::List(_) | Value::Map(_) => node.children().all(is_unset),
        Value::Bool(true) | Value::Int(_) | Value::Float(_) => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::discover::{argocd, flux};

    /// One line for each field of the upstream CRDs: the kind, then the path.
    const UPSTREAM: &str = include_str!("../../tests/upstream/deployer-fields.txt");

    fn upstream(kind: &Kind) -> Vec<&'static str> {
        UPSTREAM
            .lines()
            .filter_map(|line| line.strip_prefix(&*kind.name)?.strip_prefix(' '))
            .collect()
    }

    #[test]
    fn the_tables_have_the_fields_of_the_crds_and_no_others() {
        for table in argocd::fields::TABLES.iter().chain(&flux::fields::TABLES) {
            let fields = upstream(&table.kind);
            for field in &fields {
                let mut sections =
                    field.split('.').scan(table.tree().as_ref().clone(), |at, key| {
                        *at = at.fields.get(key)?.clone();
                        Some(at.status)
                    });
                assert!(sections.any(|status| status.is_some()), "{field}");
            }
            let lists = [table.modelled, table.harmless, table.not_modelled];
            for own in lists.into_iter().flat_map(str::split_whitespace) {
                let has_it = |field: &&str| format!("{field}.").starts_with(&format!("{own}."));
                assert!(fields.iter().any(has_it), "{} has no `{own}`", table.kind.name);
            }
        }
    }
}
