//! The report as a plan, for a pull request's comment or a job's summary.

use itertools::Itertools;

use super::contents::{Group, Pending, Report};
use super::markup::{code, escaped, fenced, prose};
use super::phrases;
use super::plain::problem_as_text;
use super::terminal::defused;
use crate::common::{Problem, counted, listed};
use crate::model::outcome::Cause;
use crate::model::remedy::Step;
use crate::model::rules::Severity;
use crate::model::storage::PvcGroup;
use crate::report::findings::{EffectName, Finding};

/// In bytes, with room for the comment's marker.
pub const COMMENT_LIMIT: usize = 65_000;
pub const SUMMARY_LIMIT: usize = 1_000_000;

const LONGEST_CELL: usize = 400;
const LONGEST_LINE: usize = 2000;
const MOST_CAUSES_IN_A_CELL: usize = 3;
const TABLE_HEAD: &str = "| | Deployment | Workload | Change | Outcome | PVCs |\n| --- | --- | \
                          --- | --- | --- | --- |\n";

const PENDING_HEAD: &str = "#### Steps for what is accepted\n\nAccepting a finding runs nothing. \
                            Whoever merges still has to take these steps.\n\n";
const SEE_ALL: &str = "Run `vctlint` to see all.";
/// The report for a terminal only counts what is accepted.
const SEE_ACCEPTED: &str = "Run `vctlint --format json` to see all.";

pub fn render(report: &Report, limit: usize) -> String {
    let groups = report.groups(false);
    let bullet =
        |text: String| format!("- {}\n", prose(&phrases::shortened(text.trim(), LONGEST_LINE)));

    let softened = report.findings.softened.iter().map(phrases::softened).map(bullet).collect();
    let accepted = report.findings.accepted_earlier().map(phrases::accepted).map(bullet);
    let pending: Vec<String> = report.pending().iter().map(pending).collect();
    let first = format!("### vctlint: {}\n", headline(report));
    let closing = escaped(&phrases::shortened(&report.closing_line(), LONGEST_LINE));
    let last = format!("\n<sub>{closing}</sub>\n");

    // Each section has its share of the room, so that a flood of findings hides no other. The steps
    // for what is accepted are sure of a quarter, and also get what the others leave.
    let whole = limit.saturating_sub(first.len() + last.len());
    let room = (whole - if pending.is_empty() { 0 } else { whole / 4 }) / 16;
    let found = |title: &str, items, shares: usize| section(title, items, shares * room, SEE_ALL);
    let sections = [
        found("#### Could not check\n\n", report.fatal().lines().map(bullet).collect(), 1),
        found(TABLE_HEAD, groups.iter().map(row).collect(), 5),
        found(&format!("#### {}\n\n", phrases::SOFTENED), softened, 3),
        found("", groups.iter().map(|it| remedy(report, it)).collect(), 5),
        found("#### Not checked\n\n", report.not_checked().lines().map(bullet).collect(), 1),
        section("#### Accepted\n\n", accepted.collect(), room, SEE_ACCEPTED),
    ]
    .concat();
    let left = whole.saturating_sub(sections.len());
    let pending = section(PENDING_HEAD, pending, left, SEE_ACCEPTED);
    defused(&format!("{first}{sections}{pending}{last}"))
}

/// A check that left no report.
pub fn problem_as_markdown(problem: &Problem) -> String {
    let text = phrases::shortened(&problem_as_text(problem), LONGEST_LINE);
    format!("### vctlint: the check could not be done\n\n- {}\n", prose(&text))
}

/// As many of `items` as fit into `room`, and the count of the others.
fn section(title: &str, items: Vec<String>, room: usize, remark: &str) -> String {
    const LONGEST_REMARK: usize = 100;
    let mut text = format!("\n{title}");
    for (index, item) in items.iter().enumerate() {
        if text.len() + item.len() + LONGEST_REMARK > room {
            return format!("{text}\n… and {} more. {remark}\n", items.len() - index);
        }
        text += item;
    }
    if items.is_empty() { String::new() } else { text }
}

/// `2 PVCs deleted, 200Gi; 1 update rejected`.
fn headline(report: &Report) -> String {
    let findings = &report.findings;
    let mut parts = Vec::from_iter(
        report.is_incomplete().then(|| "the check could not be done in full".to_owned()),
    );
    for (effect, noun) in [
        (EffectName::Deleted, None),
        (EffectName::Rejected, Some("update")),
        (EffectName::Stalled, Some("rollout")),
        (EffectName::Ignored, Some("change")),
        (EffectName::Recreated, Some("workload")),
        (EffectName::Orphaned, None),
        (EffectName::Resized, None),
    ] {
        let findings: Vec<_> =
            findings.reported.iter().filter(|it| it.effects.contains(&effect)).collect();
        if findings.is_empty() {
            continue;
        }
        let pvcs: Vec<PvcGroup> = findings.iter().flat_map(|it| it.pvcs.clone()).collect();
        let count = counted(PvcGroup::count(&pvcs), "PVC");
        parts.push(match (noun, PvcGroup::total_size(&pvcs)) {
            (Some(noun), _) => format!("{} {effect}", counted(findings.len(), noun)),
            // A resize is shown without the old size, which would read as the new one.
            (None, Some(size)) if effect != EffectName::Resized => {
                format!("{count} {effect}, {size}")
            }
            (None, _) => format!("{count} {effect}"),
        });
    }
    let loud = findings.reported.iter().filter(|it| it.severity > Severity::Note);
    let hazards = loud.filter(|it| it.effects.is_empty() && !it.rule.is_unjudged()).count();
    parts.extend(phrases::unjudged(findings));
    parts.extend((hazards > 0).then(|| counted(hazards, "hazard")));
    if parts.is_empty() {
        parts.push(match findings.reported.len() {
            0 => "no findings".to_owned(),
            notes => counted(notes, "note"),
        });
    }
    let has_steps = report.accepted_with_steps().next().is_some();
    let accepted = if has_steps { "accepted, with steps to take" } else { "accepted" };
    for (count, what) in [
        (findings.softened.len(), "hidden or lowered by this change"),
        (findings.accepted.len(), accepted),
        (report.unchecked_count(), "not checked"),
    ] {
        parts.extend((count > 0).then(|| format!("{count} {what}")));
    }
    parts.join("; ")
}

fn row(group: &Group<'_>) -> String {
    let finding = group.first;
    let short = |text: &str| phrases::shortened(text, LONGEST_CELL);
    let change = |cause: &Cause| code(&short(&cause.to_string())).replace('|', "\\|");
    let mut changes = finding.causes.iter().take(MOST_CAUSES_IN_A_CELL).map(change).collect_vec();
    changes.extend((finding.causes.len() > changes.len()).then(|| "…".to_owned()));
    let effects = finding.effects.iter().join(", ");
    let cells = [
        format!("**{}**", finding.severity),
        escaped(&short(&phrases::deployments(group))),
        escaped(&short(&finding.object.to_string())),
        changes.join("<br>"),
        if effects.is_empty() { finding.rule.to_string() } else { effects },
        escaped(&short(&phrases::pvcs(&finding.pvcs).unwrap_or_default())),
    ];
    format!("| {} |\n", cells.join(" | "))
}

fn remedy(report: &Report, group: &Group<'_>) -> String {
    let finding = group.first;
    let mut blocks =
        vec![paragraph(&format!("{}. See `{:?}`.", finding.headline, finding.location.span))];
    blocks.extend(advice(finding));
    for own in group.all().filter(|it| !it.remedy.steps.is_empty()) {
        blocks.extend(
            (!group.repeats.is_empty()).then(|| paragraph(&format!("In {}:", own.deployment))),
        );
        blocks.extend(steps(own));
    }
    blocks.push(paragraph(&finding.basis()));
    let accept = report.accept_command(group.all());
    blocks.extend(accept.map(|it| format!("{}\n\n{}", phrases::ACCEPT, fenced(&[it]))));
    details(group, &blocks)
}

fn pending(Pending { group, shown_with }: &Pending<'_>) -> String {
    let finding = group.first;
    let mut blocks = Vec::new();
    if !group.repeats.is_empty() {
        let names = listed(group.all().map(|it| &it.deployment));
        blocks.push(paragraph(&format!("Take these steps for each of {names}.")));
    }
    match shown_with {
        Some(Finding { deployment, .. }) => {
            blocks.push(paragraph(&format!("The steps are the same as for {deployment}, above.")));
        }
        None => blocks.extend(advice(finding).chain(steps(finding))),
    }
    blocks.push(paragraph(&finding.basis()));
    details(group, &blocks)
}

fn advice(finding: &Finding) -> impl Iterator<Item = String> {
    finding.remedy.advice_texts().flat_map(|(text, step)| {
        text.lines().map(paragraph).chain(commands(step)).collect::<Vec<_>>()
    })
}

fn steps(finding: &Finding) -> impl Iterator<Item = String> {
    finding.remedy.steps.iter().zip(1..).flat_map(|(step, number)| {
        let text = prose(&phrases::shortened(&step.text, LONGEST_LINE));
        [format!("**{number}.** {text}")].into_iter().chain(commands(step))
    })
}

/// `blocks`, folded away beneath the name of the finding.
fn details(group: &Group<'_>, blocks: &[String]) -> String {
    let Finding { rule, object, deployment, .. } = group.first;
    let title = match object.name == *deployment && group.repeats.is_empty() {
        true => format!("{rule}: {object}"),
        false => format!("{rule}: {object} {}", phrases::whereabouts(group)),
    };
    let title = escaped(&phrases::shortened(&title, LONGEST_CELL));
    format!("<details><summary>{title}</summary>\n\n{}\n\n</details>\n", blocks.join("\n\n"))
}

fn commands(step: &Step) -> Option<String> {
    (!step.commands.is_empty()).then(|| fenced(&step.commands))
}

/// Prose that cannot open a heading, a list or one of GitLab's quick actions.
fn paragraph(text: &str) -> String {
    let text = prose(&phrases::shortened(text.trim(), LONGEST_LINE));
    let starts_plainly = text.starts_with(|it: char| it.is_alphabetic() || it == '`')
        || text.split_once(' ').is_some_and(|it| it.0.parse::<u64>().is_ok());
    if starts_plainly { text } else { format!("&#8288;{text}") }
}
