//! Holds a profile's paths against the resources in its `example`.

use super::condition::{Condition, Operand, Predicate, Test, compare};
use super::format::{Profile, RetentionRule};
use super::path::{PathMatch, ProfilePath};
use super::pattern::{Pattern, Piece};
use crate::common::yaml::{self, Node};
use crate::common::{Problem, listed};
use crate::input::config::toml_file::Item;
use crate::model::k8s::Kind;

/// A resource of the example, and where its relative paths start.
type Place<'a> = (&'a Node, PathMatch);

pub fn check_example(profile: &Profile, example: &Item<'_>) -> Result<(), Problem> {
    let resources: Result<Vec<Node>, _> = yaml::in_text(example.text()?).into_iter().collect();
    let resources = resources.map_err(|problem| {
        Problem::new(format!("the example is not YAML: {}", problem.message)).at(&example.span())
    })?;
    let of_kinds = |kinds: &[Kind]| -> Vec<Place<'_>> {
        let is_listed =
            |root: &&Node| kinds.iter().any(|it| root.text_at("kind") == Some(&it.name));
        resources.iter().filter(is_listed).map(|root| (root, PathMatch::root(root))).collect()
    };
    let whole = of_kinds(&profile.kinds);
    conditions(&profile.paused, &whole)?;
    // A row's relative paths may start at any set or claim.
    let mut anywhere = whole;
    for set in &profile.sets {
        let roots = of_kinds(&set.kinds);
        if roots.is_empty() {
            let kinds = listed(set.kinds.iter().map(|it| &*it.name));
            let problem = Problem::new(format!("the example has no {kinds}"));
            return Err(example.blame_key(problem.help("Add one, after `---`.")));
        }
        let sets = follow(&set.at, &roots)?;
        conditions(&set.conditions, &sets)?;
        paths(set.count.iter().chain(&set.least_count).chain(&set.enabled), &sets)?;
        paths(set.copies.iter().map(|it| &it.count), &sets)?;
        rules([&set.when_removed].into_iter().chain(&set.when_scaled), &sets)?;
        for claim in &set.claims {
            let claims = follow(&claim.at, &sets)?;
            conditions(&claim.conditions, &claims)?;
            paths(claim.parts.iter().map(|it| &it.1).chain(fields(&claim.pvc)), &claims)?;
            claim.parts.iter().try_for_each(|(field, path)| fits_part(field, path, &claims))?;
            paths(claim.copies.iter().chain(&claim.mounted_by), &sets)?;
            rules(&claim.when_removed, &claims)?;
            anywhere.extend(claims);
        }
        anywhere.extend(sets);
    }
    profile.rows.iter().try_for_each(|row| {
        paths(&row.watch, &anywhere)?;
        conditions(row.all.iter().chain(&row.any), &anywhere)
    })
}

fn follow<'a>(path: &ProfilePath, places: &[Place<'a>]) -> Result<Vec<Place<'a>>, Problem> {
    let matches = places.iter().flat_map(|(root, here)| {
        path.select(root, here).into_iter().map(move |found| (*root, found))
    });
    let found: Vec<Place<'_>> = matches.filter(|it| it.1.node.is_some()).collect();
    if found.is_empty() {
        return Err(path.blame(
            Problem::new(format!("`{path}` matches nothing in the example")).help(
                "Correct the path, or add the field to the example. A path from the set or claim \
                 starts with a dot.",
            ),
        ));
    }
    Ok(found)
}

/// A whole PVC has a `spec`, and a spec has none.
fn fits_part(field: &str, path: &ProfilePath, places: &[Place<'_>]) -> Result<(), Problem> {
    let found = follow(path, places)?;
    let has =
        |key| found.iter().any(|it| it.1.node.as_ref().is_some_and(|it| it.get(key).is_some()));
    let (what, key) = match field {
        "spec" if has("spec") => ("a whole PVC", "template"),
        "" if has("resources") => ("the spec of a PVC", "spec"),
        _ => return Ok(()),
    };
    let problem = Problem::new(format!("in the example, `{path}` is {what}"));
    Err(path.blame(problem.help(format!("Name it with `{key}`."))))
}

fn paths<'a>(
    all: impl IntoIterator<Item = &'a ProfilePath>,
    places: &[Place<'_>],
) -> Result<(), Problem> {
    all.into_iter().try_for_each(|path| follow(path, places).map(drop))
}

fn fields(pattern: &Pattern) -> impl Iterator<Item = &ProfilePath> {
    pattern.0.iter().filter_map(|it| if let Piece::Field(path) = it { Some(path) } else { None })
}

fn rules<'a>(
    all: impl IntoIterator<Item = &'a RetentionRule>,
    places: &[Place<'_>],
) -> Result<(), Problem> {
    all.into_iter().flat_map(RetentionRule::alternatives).try_for_each(|rule| {
        if let Some((path, field)) = &rule.field {
            let found = follow(path, places)?;
            let (keep, delete) = (&field.keep, &field.delete);
            let is_known = |value: String| *keep == value || *delete == value;
            let is_list =
                |it: &Place<'_>| it.1.node.as_ref().is_some_and(|it| !it.items().is_empty());
            if !found.iter().any(|it| is_list(it) || it.1.texts().into_iter().any(is_known)) {
                let message =
                    format!("in the example, `{path}` is neither `{keep}` nor `{delete}`");
                return Err(path.blame(Problem::new(message).help("Correct `keep` and `delete`.")));
            }
        }
        conditions(&rule.conditions, places)
    })
}

fn conditions<'a>(
    all: impl IntoIterator<Item = &'a Condition>,
    places: &[Place<'_>],
) -> Result<(), Problem> {
    all.into_iter().try_for_each(|condition| match &condition.test {
        Test::Group(_, inner) => conditions(inner, places),
        Test::Related(related) => paths(related.link.iter().map(|it| &it.1), places),
        test => condition.terms().iter().try_for_each(|term| {
            let Operand::Field(path) = &term.operand else { return Ok(()) };
            let found = follow(path, places)?;
            let mut values = found.iter().flat_map(|it| it.1.texts());
            let lack = match test {
                Test::Compare(..) if !values.any(|it| compare(&it, &it).is_some()) => "no number",
                Test::Is(_, Predicate::Equal(_)) if found.iter().all(is_map) => "a map",
                _ => return Ok(()),
            };
            let message = format!("`{}` can never hold: the field is {lack}", condition.text);
            Err(Problem::new(message).help("Name a field that holds a value.").at(&condition.span))
        }),
    })
}

fn is_map((_, found): &Place<'_>) -> bool {
    found.node.as_ref().is_some_and(|it| it.is_map() || it.items().iter().any(Node::is_map))
}
