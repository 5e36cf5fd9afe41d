//! A list of claim templates, and how two such lists differ.

use super::pvc_spec::{self, PvcEdit, PvcSpec};
use crate::common::yaml::{Edit, FieldPath, Node, Value, Written};
use crate::common::{Problem, Span};
use crate::model::k8s::ValidationError;

/// The claim templates of a workload.
#[derive(Clone, Debug)]
pub struct Templates {
    pub list: Vec<PvcSpec>,
    field: FieldPath,
    span: Span,
}

/// One difference between two lists of claim templates.
pub enum TemplateChange<'a> {
    Edited { old: &'a PvcSpec, new: &'a PvcSpec, edits: Vec<PvcEdit> },
    Added(&'a PvcSpec),
    Removed(&'a PvcSpec),
    Renamed { old: &'a PvcSpec, new: &'a PvcSpec },
    Reordered(Edit),
}

impl Templates {
    /// The `volumeClaimTemplates` of an object's `spec`.
    pub fn read(spec: &Node) -> Result<Self, Problem> {
        let field = FieldPath::from("spec.volumeClaimTemplates");
        let node = spec.get("volumeClaimTemplates");
        if let Some(node) = node.filter(|node| !matches!(node.value, Value::List(_))) {
            return Err(Problem::new(format!("`{field}` must be a list"))
                .help("Start each template with `- `.")
                .at(&node.span));
        }
        let read = |item: &Node| {
            let name = item.text_at("metadata.name").unwrap_or_default();
            PvcSpec::read(field.item(name), item)
        };
        let list =
            spec.items_at("volumeClaimTemplates").iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self { list, field, span: node.unwrap_or(spec).span.clone() })
    }

    /// Of two templates with one name, the controller uses the last.
    pub fn named(&self, name: &str) -> Option<&PvcSpec> {
        self.list.iter().rfind(|template| template.name == name)
    }

    /// The templates that make PVCs: one for each name.
    pub fn effective(&self) -> impl Iterator<Item = &PvcSpec> {
        (self.list.iter())
            .filter(|it| self.named(&it.name).is_some_and(|last| std::ptr::eq(last, *it)))
    }

    pub fn validation_errors(&self) -> impl Iterator<Item = &ValidationError> {
        self.list.iter().flat_map(|template| &template.decoded.validation_errors)
    }

    /// The changes that matter to a controller that goes by name, not by position.
    pub fn changes_by_name<'a>(&'a self, new: &'a Self) -> Vec<TemplateChange<'a>> {
        let mut changes = self.changes(new);
        changes.retain(|change| !matches!(change, TemplateChange::Reordered(_)));
        changes
    }

    pub fn changes<'a>(&'a self, new: &'a Self) -> Vec<TemplateChange<'a>> {
        let edited = |(old, new): (&'a PvcSpec, &'a PvcSpec)| {
            let edits = old.edits(new);
            (!edits.is_empty()).then_some(TemplateChange::Edited { old, new, edits })
        };
        if self.names() == new.names() {
            return self.list.iter().zip(&new.list).filter_map(edited).collect();
        }
        let kept = self.effective().filter_map(|old| Some((old, new.named(&old.name)?)));
        let mut changes: Vec<_> = kept.filter_map(edited).collect();
        match (self.missing_from(new).as_slice(), new.missing_from(self).as_slice()) {
            ([], []) => {
                let (subject, old, new) = (self.field.clone(), self.order(), new.order());
                changes.push(TemplateChange::Reordered(Edit { subject, old, new }));
            }
            ([old], [new]) => changes.push(TemplateChange::Renamed { old, new }),
            (removed, added) => {
                changes.extend(removed.iter().copied().map(TemplateChange::Removed));
                changes.extend(added.iter().copied().map(TemplateChange::Added));
            }
        }
        changes
    }

    fn names(&self) -> Vec<&str> {
        self.list.iter().map(|template| &*template.name).collect()
    }

    fn missing_from(&self, other: &Self) -> Vec<&PvcSpec> {
        self.effective().filter(|template| other.named(&template.name).is_none()).collect()
    }

    fn order(&self) -> Option<Written> {
        Some(Written::order(self.names(), &self.span))
    }
}

impl<'a> TemplateChange<'a> {
    /// The base template whose PVCs the change concerns.
    pub fn old(&self) -> Option<&'a PvcSpec> {
        match self {
            Self::Edited { old, .. } | Self::Removed(old) | Self::Renamed { old, .. } => Some(old),
            Self::Added(_) | Self::Reordered(_) => None,
        }
    }

    pub fn causes(&self) -> Vec<Edit> {
        let list = |claim: &PvcSpec| claim.decoded.field.parent();
        let name = |claim: &PvcSpec| {
            let written = &claim.decoded.written;
            let node = written.at("metadata.name").or(written.get("name")).unwrap_or(written);
            Some(Written::name(&claim.name, &node.span))
        };
        match self {
            Self::Edited { edits, .. } => pvc_spec::causes(edits),
            Self::Added(new) => vec![Edit { subject: list(new), old: None, new: name(new) }],
            Self::Removed(old) => vec![Edit { subject: list(old), old: name(old), new: None }],
            Self::Renamed { old, new } => {
                vec![Edit { subject: list(old), old: name(old), new: name(new) }]
            }
            Self::Reordered(edit) => vec![edit.clone()],
        }
    }
}

pub fn causes(changes: &[TemplateChange<'_>]) -> Vec<Edit> {
    changes.iter().flat_map(TemplateChange::causes).collect()
}
