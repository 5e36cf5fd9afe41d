//! The storage drivers of `rules/drivers.toml`.

use std::sync::LazyLock;

use serde::Deserialize;

/// What is known of one storage driver.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Driver {
    provisioners: Vec<String>,
    #[serde(default)]
    classes: Vec<String>,
    pub reach: Reach,
    pub resizes: bool,
}

/// Where the pods of a ReadWriteOnce volume can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reach {
    /// The scheduler keeps them on the node that has the volume.
    OneNode,
    AnyNode,
    /// They are scheduled anywhere, and start only on the node that it is attached to.
    Attached,
}

#[derive(Default, Deserialize)]
struct Table {
    driver: Vec<Driver>,
}

/// Empty if the file does not parse, which the test below would show.
static TABLE: LazyLock<Table> = LazyLock::new(|| {
    toml::from_str(include_str!("../../../rules/drivers.toml")).unwrap_or_default()
});

impl Driver {
    pub fn of_provisioner(name: &str) -> Option<&'static Self> {
        TABLE.driver.iter().find(|it| it.provisioners.iter().any(|end| name.ends_with(end)))
    }

    /// For a class of which only the name is known.
    pub fn of_class(name: &str) -> Option<&'static Self> {
        TABLE.driver.iter().find(|it| it.classes.iter().any(|own| own == name))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_provisioner_is_known_under_any_domain() {
        let driver = Driver::of_provisioner("cluster.local/nfs-subdir-external-provisioner");
        assert_eq!(driver.map(|it| (it.reach, it.resizes)), Some((Reach::AnyNode, false)));
        assert!(Driver::of_provisioner("ebs.csi.aws.com").is_none());
    }
}
