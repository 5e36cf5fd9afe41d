//! A chart is told of every stable API that the real server serves.

use crate::Test;
use crate::plane::{Plane, server_version};
use crate::support::Repo;

pub fn tests() -> Vec<Test> {
    vec![Test::new("capabilities", compare)]
}

fn compare(plane: &Plane) {
    let table = plane.kubectl("default", &["api-resources", "--no-headers"], "").stdout;
    let api = |row: &str| match row.split_whitespace().collect::<Vec<_>>()[..] {
        [.., version, _, kind] => format!("{version}/{kind}"),
        _ => panic!("{row}"),
    };
    // Other tests install CRDs.
    let is_built_in = |api: &String| api.contains(".k8s.io/") || !api.contains('.');
    let is_stable = |api: &String| !api.contains("alpha") && !api.contains("beta");
    let served: Vec<String> =
        table.lines().map(api).filter(is_built_in).filter(is_stable).collect();
    assert!(served.contains(&"apps/v1/StatefulSet".to_owned()), "{table}");

    let demand = |api: &String| {
        format!(
            "{{{{ if not (.Capabilities.APIVersions.Has {api:?}) }}}}{{{{ fail {api:?} }}}}{{{{ \
             end }}}}\n"
        )
    };
    let repo = Repo::with(&[("c/Chart.yaml", "apiVersion: v2\nname: c\nversion: 1.0.0\n")]);
    repo.write("c/templates/demands.yaml", served.iter().map(demand).collect::<String>());
    repo.check(&["--target", &format!("kubernetes={}", server_version())]).assert_silent();
}
