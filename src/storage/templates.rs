//! A list of claim templates, and how two such lists differ.

use super::claim::{self, Claim, ClaimEdit};
use super::schema::Flaw;
use crate::edit::{Edit, Written};
use crate::place::Place;
use crate::problem::Problem;
use crate::yaml::{Node, Value};

#[derive(Clone, Debug)]
pub struct Templates {
    pub list: Vec<Claim>,
    field: String,
    place: Place,
}

pub enum TemplateChange<'a> {
    Edited { old: &'a Claim, new: &'a Claim, edits: Vec<ClaimEdit> },
    Added(&'a Claim),
    Removed(&'a Claim),
    Renamed { old: &'a Claim, new: &'a Claim },
    Reordered(Edit),
}

impl Templates {
    /// The `volumeClaimTemplates` of the spec that messages call `spec_field`.
    pub fn read(spec_field: &str, spec: &Node) -> Result<Self, Problem> {
        let field = format!("{spec_field}.volumeClaimTemplates");
        let node = spec.get("volumeClaimTemplates");
        if let Some(node) = node.filter(|node| !matches!(node.value, Value::List(_))) {
            return Err(Problem::new(format!("`{field}` must be a list"))
                .help("Start each template with `- `.")
                .at(&node.place));
        }
        let read = |item: &Node| {
            let name = item.text_at("metadata.name").unwrap_or_default();
            Claim::read(format!("{field}[{name}]"), item)
        };
        let list =
            spec.items_at("volumeClaimTemplates").iter().map(read).collect::<Result<_, _>>()?;
        Ok(Self { list, field, place: node.unwrap_or(spec).place.clone() })
    }

    /// Of two templates with one name, the controller uses the last.
    pub fn named(&self, name: &str) -> Option<&Claim> {
        self.list.iter().rfind(|template| template.name == name)
    }

    /// The templates that make PVCs: one for each name.
    pub fn effective(&self) -> impl Iterator<Item = &Claim> {
        (self.list.iter())
            .filter(|it| self.named(&it.name).is_some_and(|last| std::ptr::eq(last, *it)))
    }

    pub fn flaws(&self) -> impl Iterator<Item = &Flaw> {
        self.list.iter().flat_map(|template| &template.tree.flaws)
    }

    pub fn changes<'a>(&'a self, new: &'a Self) -> Vec<TemplateChange<'a>> {
        let edited = |(old, new): (&'a Claim, &'a Claim)| {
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
                let (old, new) = (Some(self.order()), Some(new.order()));
                changes.push(TemplateChange::Reordered(Edit {
                    field: self.field.clone(),
                    old,
                    new,
                }));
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

    fn missing_from(&self, other: &Self) -> Vec<&Claim> {
        self.effective().filter(|template| other.named(&template.name).is_none()).collect()
    }

    fn order(&self) -> Written {
        Written { value: format!("[{}]", self.names().join(", ")), place: self.place.clone() }
    }
}

impl<'a> TemplateChange<'a> {
    /// The base template whose PVCs the change concerns.
    pub fn old(&self) -> Option<&'a Claim> {
        match self {
            Self::Edited { old, .. } | Self::Removed(old) | Self::Renamed { old, .. } => Some(old),
            Self::Added(_) | Self::Reordered(_) => None,
        }
    }

    pub fn causes(&self) -> Vec<Edit> {
        let list = |claim: &Claim| claim.tree.field.replace(&format!("[{}]", claim.name), "");
        let name = |claim: &Claim| {
            let written = &claim.tree.written;
            let place = written.at("metadata.name").or(written.get("name")).unwrap_or(written);
            Some(Written { value: claim.name.clone(), place: place.place.clone() })
        };
        match self {
            Self::Edited { edits, .. } => claim::causes(edits),
            Self::Added(new) => vec![Edit { field: list(new), old: None, new: name(new) }],
            Self::Removed(old) => vec![Edit { field: list(old), old: name(old), new: None }],
            Self::Renamed { old, new } => {
                vec![Edit { field: list(old), old: name(old), new: name(new) }]
            }
            Self::Reordered(edit) => vec![edit.clone()],
        }
    }
}

/// The changes that matter to a controller that goes by name, not by position.
pub fn without_reordering(mut changes: Vec<TemplateChange<'_>>) -> Vec<TemplateChange<'_>> {
    changes.retain(|change| !matches!(change, TemplateChange::Reordered(_)));
    changes
}

pub fn causes(changes: &[TemplateChange<'_>]) -> Vec<Edit> {
    changes.iter().flat_map(TemplateChange::causes).collect()
}
