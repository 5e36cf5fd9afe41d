//! How the layout of head differs from that of base, in the terms of a profile's rows.

use super::conditions::{Context, View, is_same};
use super::layout::{Layout, Member, Set};
use crate::edit::{Difference, Edit, Written};
use crate::profile::{Change, Path, Piece, Profile, Row, Spot, Subject, Test};
use crate::storage::claim::Aspect;
use crate::storage::names::Claims;
use crate::storage::schema::{Decoded, Shape};
use crate::yaml::{Node, Value};

#[derive(Clone)]
pub struct Changed<'a> {
    pub trigger: Trigger<'a>,
    pub context: Context<'a>,
    /// For messages: `new size`.
    pub what: String,
    pub causes: Vec<Edit>,
    /// The PVCs of base that it concerns.
    pub claims: Vec<Claims>,
    /// Whether new, empty PVCs take the place of those that it lets go.
    pub is_replaced: bool,
}

#[derive(Clone, Copy)]
pub enum Trigger<'a> {
    Change(Change),
    /// A field that this row watches.
    Watched(&'a Row),
}

struct Collector<'a> {
    found: Vec<Changed<'a>>,
}

pub fn between<'a>(
    profile: &'a Profile,
    old: &'a Layout<'a>,
    new: &'a Layout<'a>,
) -> Vec<Changed<'a>> {
    let whole = Context { profile, base: View::of(old.scene), head: View::of(new.scene) };
    let mut collector = Collector { found: vec![] };
    let all: Vec<&Member<'_>> = old.sets.iter().flat_map(|it| &it.members).collect();
    collector.watched(whole, &all);
    let added = || {
        new.sets
            .iter()
            .filter(|it| !it.members.is_empty() && old.sets.iter().all(|old| !old.is(it)))
    };
    for set in &old.sets {
        let context = Context { base: whole.base.in_set(set), ..whole };
        match new.sets.iter().find(|it| it.is(set)) {
            Some(next) => {
                collector.in_set(Context { head: whole.head.in_set(next), ..context }, set, next)
            }
            None => {
                let successor = (set.shard == 0)
                    .then(|| added().find(|it| std::ptr::eq(it.shape, set.shape)))
                    .flatten();
                collector.set_removed(context, set, successor);
            }
        }
    }
    collector.found
}

impl<'a> Collector<'a> {
    fn add(
        &mut self,
        change: Change,
        context: Context<'a>,
        what: String,
        causes: Vec<Edit>,
    ) -> Option<&mut Changed<'a>> {
        let claims = Vec::from_iter(context.base.member.and_then(|it| it.volume.claims()));
        self.found.push(Changed {
            trigger: Trigger::Change(change),
            context,
            what,
            causes,
            claims,
            is_replaced: false,
        });
        self.found.last_mut()
    }

    fn set_removed(&mut self, context: Context<'a>, set: &'a Set<'a>, successor: Option<&Set<'_>>) {
        let [old, new] = [context.base, context.head].map(|it| &it.scene.object.root);
        let shards = set.shape.shards.as_ref().filter(|_| set.shard > 0).and_then(|path| {
            let (before, after) = (path.find(old, &set.spot)?, path.find(new, &Spot::root(new)));
            Some(Edit::new(
                before.field,
                before.node.as_ref(),
                after.and_then(|it| it.node).as_ref(),
            ))
        });
        let what = if shards.is_some() {
            "removal of shards".to_owned()
        } else {
            format!("removal of the {}", set.title())
        };
        let named = |set: &Set<'_>| {
            written(&set.spot, &set.spot.key.clone().unwrap_or_else(|| set.title()))
        };
        let cause = shards.unwrap_or_else(|| Edit {
            field: list_of(&set.spot),
            old: named(set),
            new: successor.and_then(named),
        });
        for member in &set.members {
            let context = Context { base: context.base.of_member(member), ..context };
            self.add(Change::SetRemoved, context, what.clone(), vec![cause.clone()])
                .into_iter()
                .for_each(|it| it.is_replaced = successor.is_some());
        }
    }

    fn in_set(&mut self, context: Context<'a>, old: &'a Set<'a>, new: &'a Set<'a>) {
        self.watched(context, &Vec::from_iter(&old.members));
        let twin = |member: &Member<'_>, set: &'a Set<'a>| {
            set.members.iter().find(|it| pvc_name(it) == pvc_name(member))
        };
        let added: Vec<&Member<'_>> =
            new.members.iter().filter(|it| twin(it, old).is_none()).collect();
        for member in &old.members {
            let context = Context { base: context.base.of_member(member), ..context };
            match twin(member, new) {
                Some(next) => {
                    let context = Context { head: context.head.of_member(next), ..context };
                    self.in_member(context, member, next);
                    self.scale_down(context, old, new);
                }
                None => {
                    let cause = Edit {
                        field: list_of(&member.spot),
                        old: written(&member.spot, &member.name),
                        new: None,
                    };
                    let what = format!("removal of the {}", member.title());
                    self.add(
                        Change::ClaimRemoved,
                        context,
                        what,
                        coming_or_going(member, context, cause),
                    )
                    .into_iter()
                    .for_each(|it| it.is_replaced = !added.is_empty());
                }
            }
        }
        for member in added {
            let cause = Edit {
                field: list_of(&member.spot),
                old: None,
                new: written(&member.spot, &member.name),
            };
            self.add(
                Change::ClaimAdded,
                Context { head: context.head.of_member(member), ..context },
                format!("new {}", member.title()),
                coming_or_going(member, context, cause),
            );
        }
        let order = |set: &'a Set<'a>, other| {
            let shared: Vec<&Member<'_>> = set
                .members
                .iter()
                .filter(|it| twin(it, other).is_some_and(|twin| std::ptr::eq(it.shape, twin.shape)))
                .collect();
            let names: Vec<&str> = shared.iter().map(|it| &*it.name).collect();
            shared.first().map(|it| {
                (list_of(&it.spot), written(&it.spot, &format!("[{}]", names.join(", "))))
            })
        };
        if let Some(((field, before), (_, after))) = order(old, new).zip(order(new, old)) {
            let edit = Edit { field, old: before, new: after };
            if edit.values().0 != edit.values().1 {
                self.add(
                    Change::ClaimsReordered,
                    context,
                    "new order of the claims".into(),
                    vec![edit],
                );
            }
        }
    }

    fn in_member(&mut self, context: Context<'a>, old: &Member<'_>, new: &Member<'_>) {
        let edits = old.edits(new);
        if edits.iter().all(|it| it.aspect.is_size()) {
            let causes = respellings(old, new);
            if !causes.is_empty() {
                self.add(Change::Respelled, context, "new spelling".into(), causes);
            }
        }
        for edit in edits {
            let change = match edit.aspect {
                Aspect::Grown => Change::Grow,
                Aspect::Shrunk => Change::Shrink,
                Aspect::Class => Change::Class,
                Aspect::AccessModes => Change::AccessModes,
                Aspect::AttributesClass => Change::AttributesClass,
                Aspect::Tag => Change::Metadata,
                _ if edit.route.is_under("spec.resources.limits") => Change::Limit,
                _ => Change::Other,
            };
            // Only the PVCs that stay can get it.
            let staying = old
                .volume
                .names
                .shared_with(&new.volume.names)
                .map(|names| Claims { names, size: old.volume.claim.size });
            let noun = match change {
                Change::Limit => "limit".into(),
                Change::Other => format!("`{}`", edit.edit.field),
                _ => edit.aspect.noun().to_owned(),
            };
            self.add(change, context, format!("new {noun}"), vec![edit.edit])
                .into_iter()
                .for_each(|it| it.claims = Vec::from_iter(staying.clone()));
        }
    }

    fn scale_down(&mut self, context: Context<'a>, old: &Set<'_>, new: &Set<'_>) {
        let Some((before, after)) = context.base.member.zip(context.head.member) else { return };
        let Some(names) = before.volume.names.without(&after.volume.names) else { return };
        let [from, to] = [old, new].map(|it| it.count_spot.as_ref());
        let field = to.or(from).map(|it| it.field.clone()).unwrap_or_default();
        let cause = Edit::new(
            field,
            from.and_then(|it| it.node.as_ref()),
            to.and_then(|it| it.node.as_ref()),
        );
        let what = format!("scale-down from {} to {}", old.count, new.count);
        let claims = vec![Claims { names, size: before.volume.claim.size }];
        self.add(Change::ScaleDown, context, what, vec![cause])
            .into_iter()
            .for_each(|it| it.claims.clone_from(&claims));
    }

    /// Relative paths are watched in each set, and the others once.
    fn watched(&mut self, context: Context<'a>, members: &[&Member<'_>]) {
        let claims: Vec<Claims> = members.iter().filter_map(|it| it.volume.claims()).collect();
        for row in &context.profile.rows {
            let paths =
                row.watch.iter().filter(|it| it.is_relative() == context.base.set.is_some());
            let causes: Vec<Edit> = paths.flat_map(|it| edits_at(it, &context)).collect();
            if let Some(first) = causes.first() {
                let what = format!("change of `{}`", first.field);
                self.found.push(Changed {
                    trigger: Trigger::Watched(row),
                    context,
                    what,
                    causes,
                    claims: claims.clone(),
                    is_replaced: false,
                });
            }
        }
    }
}

/// What stays the same while a claim is scaled.
fn pvc_name(member: &Member<'_>) -> String {
    let names = &member.volume.names;
    if member.shape.pvc.0.last() == Some(&Piece::Ordinal) || names.is_generated() {
        names.stem().to_owned()
    } else {
        names.iter().collect()
    }
}

/// Why a claim is on one side only: the edits of the fields that its shape reads, where its
/// place is on both sides. Otherwise it is `plain`, the addition or removal of that place.
fn coming_or_going(member: &Member<'_>, context: Context<'_>, plain: Edit) -> Vec<Edit> {
    let shape = member.shape;
    let spot = |view: View<'_>| {
        let spots = shape.at.select(&view.scene.object.root, &view.set?.spot);
        spots.into_iter().find(|it| it.key == member.spot.key && it.node.is_some())
    };
    let Some((old, new)) = spot(context.base).zip(spot(context.head)) else { return vec![plain] };
    let context = Context {
        base: View { here: Some(&old), ..context.base },
        head: View { here: Some(&new), ..context.head },
        ..context
    };
    let tested = shape.conditions.iter().filter_map(|it| match &it.test {
        Test::Is { subject: Subject::Field(path), .. } => Some(path),
        _ => None,
    });
    let named = shape
        .pvc
        .0
        .iter()
        .filter_map(|it| if let Piece::Field(path) = it { Some(path) } else { None });
    let mut edits = named
        .chain(shape.parts.iter().map(|it| &it.1))
        .chain(tested)
        .map(|it| edits_at(it, &context));
    edits.find(|it| !it.is_empty()).unwrap_or_else(|| vec![plain])
}

fn list_of(spot: &Spot) -> String {
    let field = spot
        .key
        .as_ref()
        .and_then(|key| spot.field.strip_suffix(&format!("[{key}]")))
        .unwrap_or(&spot.field);
    if field.is_empty() { "spec".to_owned() } else { field.to_owned() }
}

fn written(spot: &Spot, name: &str) -> Option<Written> {
    let node = spot.node.as_ref()?;
    Some(Written::from(
        &node.at("metadata.name").or(node.get("name")).unwrap_or(node).with_text(name),
    ))
}

/// The differences as written, less the size, nulls and empty values.
fn respellings(old: &Member<'_>, new: &Member<'_>) -> Vec<Edit> {
    let [Ok(before), Ok(after)] = [old, new].map(|it| Decoded::new("", &it.written, Shape::Any))
    else {
        return vec![];
    };
    let differences = before
        .differences(&after)
        .into_iter()
        .filter(|it| !it.route.is_under("spec.resources.requests.storage"));
    differences.map(|it| Edit { field: new.origin(&it.edit.field), ..it.edit }).collect()
}

/// In a list, only the items that both sides have are compared.
fn edits_at(path: &Path, context: &Context<'_>) -> Vec<Edit> {
    let [old, new] = [context.base, context.head]
        .map(|it| path.select(&it.scene.object.root, it.here.unwrap_or(&Spot::default())));
    let mut edits = Vec::new();
    for before in &old {
        let Some(after) = new.iter().find(|it| it.field == before.field) else { continue };
        let is_blank = |it: &Node| {
            it.value == Value::Bool(false)
                || it.text() == Some("")
                || (it.is_map() && it.entries().is_empty())
        };
        match (before.value(), after.value()) {
            (old, new) if old.is_none_or(is_blank) && new.is_none_or(is_blank) => {}
            (Some(old), Some(new)) => edits
                .extend(Difference::between(&before.field, old, new).into_iter().map(|it| it.edit)),
            (old, new) => edits.push(Edit::new(&before.field, old, new)),
        }
    }
    edits.retain(|it| !matches!(it.values(), (Some(old), Some(new)) if is_same(old, new)));
    edits
}
