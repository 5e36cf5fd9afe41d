//! Follows the printed steps around a real `helm upgrade`, also one that fails after them.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::Test;
use crate::plane::Plane;
use crate::support::manifests::helm_release;
use crate::support::{Repo, Run, text};
use crate::tenant::Tenant;
use crate::world::{World, items, size, uid};

const SET: &str = "apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 2
  serviceName: db
  persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec: {containers: [{name: db, image: db, volumeMounts: [{name: data, mountPath: /data}]}]}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: CLASS, resources: {requests: {storage: 1Gi}}}
";

/// It never starts, so an upgrade that has it times out. Git does not show that.
const STUCK: &str = "{{- if .Values.stuck }}
apiVersion: v1
kind: Pod
metadata: {name: stuck}
spec:
  containers: [{name: stuck, image: stuck}]
  volumes: [{name: missing, persistentVolumeClaim: {claimName: missing}}]
{{- end }}
";

const CLEANUP: &str = "--cleanup-on-fail";
const ROLLBACK: &str = "--rollback-on-failure";

/// Each is a name, and the text that head has in the place of base's.
const CHANGES: [(&str, &str, &str); 4] = [
    ("grown", "1Gi", "2Gi"),
    ("selector", "{app: db}", "{app: db, tier: data}"),
    ("template-renamed", "{name: data", "{name: store"),
    ("set-renamed", "metadata: {name: db}", "metadata: {name: store}"),
];

#[derive(Clone, Copy, Debug, PartialEq)]
enum Upgrade {
    Succeeds,
    /// It times out, and is then run again.
    Fails,
    /// The same under `--rollback-on-failure`, unless a step says not to pass that.
    RollsBack,
}

pub fn tests() -> Vec<Test> {
    let mut tests = vec![Test::new("remedy/helm/unguarded", loses_data_without_its_guard)];
    for (name, old, new) in CHANGES {
        for upgrade in [Upgrade::Succeeds, Upgrade::Fails, Upgrade::RollsBack] {
            // Flux runs the same code of Helm, with its flags taken from the HelmRelease.
            let under_flux = upgrade != Upgrade::RollsBack;
            tests.push(Test::new(format!("remedy/helm/{name}/{upgrade:?}"), move |plane| {
                let mut release = Release::install(plane, under_flux);
                release.follow_steps(old, new, upgrade);
            }));
        }
    }
    tests
}

/// A release whose operator passes `--cleanup-on-fail` until a step says not to.
struct Release<'a> {
    tenant: Tenant<'a>,
    repo: Repo,
    cleans_up: bool,
    before: World,
}

impl<'a> Release<'a> {
    fn install(plane: &'a Plane, under_flux: bool) -> Self {
        let tenant = Tenant::new(plane, &[]);
        let class = serde_json::json!({
            "metadata": { "name": tenant.namespace },
            "provisioner": "csi.example.com",
            "allowVolumeExpansion": true,
        });
        plane.send("POST", "/apis/storage.k8s.io/v1/storageclasses", &class);
        let set = SET.replace("CLASS", &tenant.namespace);
        let owner = helm_release("db", "chart").replace("shop", &tenant.namespace)
            + "  upgrade: {cleanupOnFail: true}\n";
        let mut files = vec![
            ("chart/Chart.yaml", "apiVersion: v2\nname: db\nversion: 1.0.0\n"),
            ("chart/templates/set.yaml", &set),
            ("chart/templates/stuck.yaml", STUCK),
        ];
        if under_flux {
            files.push(("release.yaml", &owner));
        } else {
            // With a values file, it is this release that is checked, and not a published chart.
            files.push(("chart/values-prod.yaml", "{}\n"));
        }
        let repo = Repo::deployed(&files);
        let mut helm = plane.command("helm", &tenant.namespace);
        let installed = Run::of(helm.args(["install", "db"]).arg(repo.path().join("chart")));
        assert_eq!(installed.status, 0, "{}", installed.stderr);
        Self { before: tenant.settled(), tenant, repo, cleans_up: true }
    }

    fn upgrade(&self, flags: &[&str]) -> Run {
        let mut helm = self.tenant.plane.command("helm", &self.tenant.namespace);
        helm.args(["upgrade", "db"]).arg(self.repo.path().join("chart")).args(flags);
        Run::of(helm.args(self.cleans_up.then_some(CLEANUP)))
    }

    fn fail_an_upgrade(&self, how: &str) {
        let failed = self.upgrade(&["--set=stuck=true", "--timeout=3s", how]);
        assert!(failed.status != 0 && failed.stderr.contains("stuck"), "{}", failed.stderr);
        self.shell("kubectl delete pod stuck --ignore-not-found");
    }

    fn shell(&self, command: &str) {
        let mut shell = self.tenant.plane.command("timeout", &self.tenant.namespace);
        let run = Run::of(shell.args(["120", "sh", "-c", command]));
        assert_eq!(run.status, 0, "{command}\n{}", run.stderr);
    }

    fn change(&self, old: &str, new: &str) {
        let file = "chart/templates/set.yaml";
        self.repo.write(file, self.repo.read(file).replace(old, new));
    }

    fn follow_steps(&mut self, old: &str, new: &str, mut upgrade: Upgrade) {
        self.change(old, new);
        let finding = self.repo.check(&[]).list("findings").remove(0);
        let steps = items(&finding["steps"]);
        assert!(steps.iter().any(|it| it["action"] == "sync"), "no procedure: {finding:#}");
        for step in steps {
            let words = text(&step["text"]);
            if words.contains("`spec.upgrade.cleanupOnFail` off") || words.contains(CLEANUP) {
                self.cleans_up = false;
            }
            if words.contains(ROLLBACK) && upgrade == Upgrade::RollsBack {
                upgrade = Upgrade::Fails;
            }
            if step["action"] == "sync" {
                self.sync(upgrade);
            }
            // The test is Flux here, so there is nothing to suspend.
            let commands = items(&step["commands"]).iter().map(text);
            commands.filter(|it| !it.starts_with("flux ")).for_each(|it| self.shell(it));
        }
        let after = self.tenant.settled();
        let volume = |claim: &Value| claim["spec"]["volumeName"].to_string();
        let mounted: BTreeSet<_> =
            after.used_claims().iter().map(|name| volume(&after.claims[name])).collect();
        assert_eq!(mounted, self.before.claims.values().map(volume).collect(), "other volumes");
        assert!(self.keeps_volumes(&after));
        if steps.iter().all(|it| it["restartsPods"] == false) {
            let pods =
                |world: &World| world.pods.iter().map(|it| uid(it).to_owned()).collect::<Vec<_>>();
            assert_eq!(pods(&self.before), pods(&after), "pods restarted unannounced");
        }
        let template = &after.workloads[0]["spec"]["volumeClaimTemplates"][0];
        for name in after.used_claims() {
            let capacity = size(&after.claims[&name]["status"]["capacity"]);
            assert_eq!(capacity, size(&template["spec"]["resources"]["requests"]));
        }
    }

    fn sync(&self, upgrade: Upgrade) {
        match upgrade {
            Upgrade::Succeeds => {}
            Upgrade::Fails => self.fail_an_upgrade("--wait"),
            Upgrade::RollsBack => self.fail_an_upgrade(ROLLBACK),
        }
        let run = self.upgrade(&["--set=stuck=false"]);
        assert_eq!(run.status, 0, "{}", run.stderr);
    }

    fn keeps_volumes(&self, after: &World) -> bool {
        self.before.volumes.iter().all(|old| after.volumes.iter().any(|it| uid(it) == uid(old)))
    }
}

/// The same failure after a bare orphan delete, which shows that the other tests can fail.
fn loses_data_without_its_guard(plane: &Plane) {
    let release = Release::install(plane, true);
    release.change("1Gi", "2Gi");
    release.shell("kubectl delete statefulset db --cascade=orphan");
    release.fail_an_upgrade("--wait");
    assert!(!release.keeps_volumes(&release.tenant.settled()));
}
