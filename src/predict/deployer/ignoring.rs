//! Argo CD's `ignoreDifferences` with `RespectIgnoreDifferences=true`: the live value is sent in
//! place of git's. Without that option a rule only hides the diff, and changes no verdict.

use super::{ARGO_CD, jq};
use crate::edit::{Route, Step};
use crate::object::Object;
use crate::platform::Version;
use crate::predict::controller::Subject;
use crate::predict::outcome::{Intent, Outcome, Prediction};
use crate::predict::registry::controller_of;
use crate::problem::Problem;
use crate::yaml::Node;

const TEMPLATES: &str = "spec.volumeClaimTemplates";
/// From these patches on, a rule that covers only server-filled fields hides nothing else.
const RESTORES_OTHER_FIELDS: [(Version, Version); 2] = [
    (Version::new(3, 3, 13), Version::new(3, 4, 0)),
    (Version::new(3, 4, 5), Version::new(u32::MAX, 0, 0)),
];

pub fn adjust(base: &Subject<'_>, head: &Subject<'_>, outcome: Outcome) -> Outcome {
    let deployer = &head.deployment.deployer;
    let is_quiet = outcome.predictions.is_empty() && outcome.releases.is_empty();
    if is_quiet || deployer.argo_option("RespectIgnoreDifferences=true").is_none() {
        return outcome;
    }
    let rules = deployer.argo.ignore_rules.iter().filter(|rule| applies(rule, head.object));
    let routes: Result<Vec<Vec<Route>>, Problem> =
        rules.map(|rule| covered(rule, [base.object, head.object])).collect();
    let routes = match routes {
        Ok(routes) => routes.concat(),
        Err(problem) => return Outcome { failures: vec![problem], ..Outcome::default() },
    };
    let version = head.platform.version(&ARGO_CD);
    let restores =
        RESTORES_OTHER_FIELDS.iter().any(|(from, until)| (*from..*until).contains(&version));
    let (live, mut sent) = (&base.object.root, head.object.root.clone());
    for mut route in routes {
        if route.is_under(TEMPLATES) {
            if restores && route.0.len() > 2 && route.follow(&head.object.root).is_none() {
                continue;
            }
            // The list is atomic, so the whole live one is sent.
            route.0.truncate(2);
        }
        sent = route.replace(&sent, route.follow(live).cloned());
    }
    if sent == head.object.root {
        return outcome;
    }
    let object = Object { root: sent, ..head.object.clone() };
    let (scene, controller) = (head.about(&object, head.side), controller_of(head));
    let judged = controller
        .model(&scene)
        .and_then(|model| controller.update(base, &Subject { scene, model }));
    let mut adjusted = judged.unwrap_or_else(Outcome::without_verdict);
    let remaining = super::causes(&adjusted);
    for prediction in outcome.predictions.into_iter().filter(|it| !it.effects.is_empty()) {
        let dropped: Vec<_> =
            prediction.causes.into_iter().filter(|it| !remaining.contains(it)).collect();
        let headline = format!(
            "This change of {} will never be sent: Argo CD ignores differences there, and keeps \
             the live value",
            head.object
        );
        adjusted.predictions.extend((!dropped.is_empty()).then(|| {
            Prediction::ignored(Intent::Unintended, headline)
                .causes(dropped)
                .claims(prediction.claims)
                .help(
                    "Make the change on the PVCs yourself. Git's value counts only if the object \
                     is ever created again.",
                )
        }));
    }
    adjusted
}

fn applies(rule: &Node, object: &Object) -> bool {
    let is = |key: &str, own: &str| {
        rule.text_at(key).unwrap_or_default() == own || rule.text_at(key) == Some("*")
    };
    let is_unset = |key: &str| rule.text_at(key).is_none_or(str::is_empty);
    is("group", object.group())
        && is("kind", &object.kind)
        && (is_unset("name") || is("name", &object.name))
        && (is_unset("namespace") || is("namespace", object.effective_namespace()))
}

fn covered(rule: &Node, objects: [&Object; 2]) -> Result<Vec<Route>, Problem> {
    let pointer = |text: &str| {
        let step = |part: &str| {
            part.parse().map_or_else(
                |_| Step::Key(part.replace("~1", "/").replace("~0", "~").into()),
                Step::Index,
            )
        };
        Route(text.split('/').skip(1).map(step).collect())
    };
    let mut routes: Vec<Route> =
        rule.items_at("jsonPointers").iter().filter_map(Node::text).map(pointer).collect();
    for expression in rule.items_at("jqPathExpressions") {
        for object in objects {
            routes.extend(
                jq::paths(expression.text().unwrap_or_default(), &object.root).ok_or_else(
                    || {
                        Problem::new(format!(
                            "the jq path `{expression}` cannot be evaluated, so it is not known \
                             what is sent for {object}"
                        ))
                        .help("Write it as a plain path with `select`, or as a JSON pointer.")
                    },
                )?,
            );
        }
    }
    routes.retain(|route| !route.0.is_empty());
    Ok(routes)
}
