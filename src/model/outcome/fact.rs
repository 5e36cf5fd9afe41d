//! What a prediction took from a snapshot of the cluster, in the place of an assumption.

use std::fmt;

use crate::common::listed;
use crate::model::k8s::ObjectName;

/// Something that a snapshot shows, in the place of an assumption.
#[derive(Clone, Debug, PartialEq)]
pub enum Fact {
    /// The live object, with each field in which it differs from base.
    Object(ObjectName, Vec<(String, String)>),
    Absent(ObjectName),
    Class(String),
    Claims,
    Owners,
    Volumes,
    Pods,
    /// A ResourceQuota or a LimitRange.
    Limit(&'static str, String),
}

impl fmt::Display for Fact {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Object(object, differences) if differences.is_empty() => {
                write!(f, "{object} is as in git")
            }
            Self::Object(object, differences) => {
                let fields = differences.iter().map(|(field, value)| format!("`{field}: {value}`"));
                write!(f, "{object} has {}", listed(fields))
            }
            Self::Absent(object) => write!(f, "{object} does not exist"),
            Self::Class(name) => write!(f, "StorageClass {name}"),
            Self::Claims => f.write_str("the PVCs"),
            Self::Owners => f.write_str("the owners of the PVCs"),
            Self::Volumes => f.write_str("the volumes"),
            Self::Pods => f.write_str("the pods"),
            Self::Limit(kind, name) => write!(f, "{kind} {name}"),
        }
    }
}
