//! The kinds of the operator.

use crate::model::k8s::Kind;

pub const INSTALLATION: Kind = Kind::new("clickhouse.altinity.com", "ClickHouseInstallation");

pub const TEMPLATE: Kind = Kind::new("clickhouse.altinity.com", "ClickHouseInstallationTemplate");

pub const KEEPER: Kind =
    Kind::new("clickhouse-keeper.altinity.com", "ClickHouseKeeperInstallation");
