//! A profile's conditions: `spec.paused is true`, `class is fixed`, `version < 1.6`.

use super::{Path, named};
use crate::place::Side;
use crate::platform::Version;
use crate::problem::Problem;
use crate::storage::model::Fate;

pub struct Condition {
    pub text: String,
    pub test: Test,
}

pub enum Test {
    Is {
        side: Side,
        subject: Subject,
        comparison: Comparison,
    },
    ClassIsFixed,
    ClassIsMissing,
    PolicyIs(Fate),
    /// Whether the operator, or else Kubernetes, is older than a version, or is not.
    Version {
        of_operator: bool,
        is_below: bool,
        version: Version,
    },
    Quirk(Quirk),
}

pub enum Subject {
    Field(Path),
    /// A field of the PVC that the claim yields.
    Pvc(Path),
    Claim,
    Set,
    Count,
}

pub enum Comparison {
    Set,
    Unset,
    Equal(String),
    Unequal(String),
}

named! {
    /// What one operator does that no table can say. Each is a few lines in `predict::operators`.
    Quirk {
        SameWholeGib = "the size in whole GiB is the same",
        NoRoomBelowLimit = "the limit leaves no growth",
        BelowTemplate = "the size is below the template's",
        PersistenceGrows = "the claim persistence grows",
        SomeClaimGrows = "a claim grows",
        NoClaimGrows = "no claim grows",
        NoNodeRemains = "no node remains",
        KafkaPaused = "its Kafka has strimzi.io/pause-reconciliation",
        Autoscaled = "it has an ElasticsearchAutoscaler",
        PoolsRemain = "its node pools remain",
    }
}

impl Condition {
    pub fn parse(text: &str) -> Result<Self, Problem> {
        Ok(Self { text: text.to_owned(), test: test(text)? })
    }
}

fn test(text: &str) -> Result<Test, Problem> {
    if let Some((_, quirk)) = Quirk::NAMES.iter().find(|it| it.0 == text) {
        return Ok(Test::Quirk(*quirk));
    }
    let invalid = || {
        Problem::new(format!("`{text}` is not a condition")).help(
            "Write `PATH is VALUE`, `PATH is not VALUE`, `PATH is set`, `PATH is unset`, `class \
             is fixed`, `policy is delete`, `version < 1.2` or `version >= 1.2`.",
        )
    };
    let words: Vec<&str> = text.split_whitespace().collect();
    let (side, words) = match words.as_slice() {
        ["base", rest @ ..] => (Side::Base, rest),
        ["head", rest @ ..] | rest => (Side::Head, rest),
    };
    Ok(match words {
        ["class", "is", "fixed"] => Test::ClassIsFixed,
        ["class", "is", "missing"] => Test::ClassIsMissing,
        ["policy", "is", "keep"] => Test::PolicyIs(Fate::Kept),
        ["policy", "is", "delete"] => Test::PolicyIs(Fate::Deleted),
        [product @ ("version" | "kubernetes"), sign @ ("<" | ">="), version] => {
            // `< 1.6` means before 1.6.0, not before the newest patch.
            let version = format!("{version}.0")
                .parse()
                .or_else(|()| version.parse())
                .map_err(|()| invalid())?;
            Test::Version { of_operator: *product == "version", is_below: *sign == "<", version }
        }
        [subject, "is", wanted @ ..] => {
            let subject = match (*subject, subject.strip_prefix("pvc.")) {
                ("claim", _) => Subject::Claim,
                ("set", _) => Subject::Set,
                ("count", _) => Subject::Count,
                (_, Some(field)) => Subject::Pvc(Path::parse(field)?),
                (path, None) if path.contains('.') => Subject::Field(Path::parse(path)?),
                _ => return Err(invalid()),
            };
            let value = |words: &[&str]| words.join(" ").trim_matches(['"', '\'']).to_owned();
            let comparison = match wanted {
                [] | ["not"] => return Err(invalid()),
                ["set"] | ["not", "unset"] => Comparison::Set,
                ["unset"] | ["not", "set"] => Comparison::Unset,
                ["not", words @ ..] => Comparison::Unequal(value(words)),
                words => Comparison::Equal(value(words)),
            };
            Test::Is { side, subject, comparison }
        }
        _ => return Err(invalid()),
    })
}
