//! A profile's conditions: `spec.paused is true`, `class is fixed`, `version < 1.6`.

use super::path::ProfilePath;
use crate::common::{Problem, Side};
use crate::k8s::Version;
use crate::storage::RetentionPolicy;

pub struct Condition {
    pub text: String,
    pub test: Test,
}

pub enum Test {
    Is {
        side: Side,
        operand: Operand,
        predicate: Predicate,
    },
    ClassIsFixed,
    ClassIsMissing,
    PolicyIs(RetentionPolicy),
    /// Whether the operator, or else Kubernetes, is older than a version, or is not.
    Version {
        of_operator: bool,
        is_below: bool,
        version: Version,
    },
    Quirk(Quirk),
}

pub enum Operand {
    Field(ProfilePath),
    /// A field of the PVC that the claim yields.
    Pvc(ProfilePath),
    Claim,
    Set,
    Count,
}

pub enum Predicate {
    Set,
    Unset,
    Equal(String),
    Unequal(String),
}

super::named::named! {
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
        ["policy", "is", "keep"] => Test::PolicyIs(RetentionPolicy::Kept),
        ["policy", "is", "delete"] => Test::PolicyIs(RetentionPolicy::Deleted),
        [target @ ("version" | "kubernetes"), sign @ ("<" | ">="), version] => {
            // `< 1.6` means before 1.6.0, not before the newest patch.
            let version = format!("{version}.0")
                .parse()
                .or_else(|()| version.parse())
                .map_err(|()| invalid())?;
            Test::Version { of_operator: *target == "version", is_below: *sign == "<", version }
        }
        [operand, "is", wanted @ ..] => {
            let operand = match (*operand, operand.strip_prefix("pvc.")) {
                ("claim", _) => Operand::Claim,
                ("set", _) => Operand::Set,
                ("count", _) => Operand::Count,
                (_, Some(field)) => Operand::Pvc(ProfilePath::parse(field)?),
                (path, None) if path.contains('.') => Operand::Field(ProfilePath::parse(path)?),
                _ => return Err(invalid()),
            };
            let value = |words: &[&str]| words.join(" ").trim_matches(['"', '\'']).to_owned();
            let predicate = match wanted {
                [] | ["not"] => return Err(invalid()),
                ["set"] | ["not", "unset"] => Predicate::Set,
                ["unset"] | ["not", "set"] => Predicate::Unset,
                ["not", words @ ..] => Predicate::Unequal(value(words)),
                words => Predicate::Equal(value(words)),
            };
            Test::Is { side, operand, predicate }
        }
        _ => return Err(invalid()),
    })
}
