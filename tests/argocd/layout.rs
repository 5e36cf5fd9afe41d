//! A repository that Argo CD deploys, as data, and its files.

use serde_json::{Value, json};

use crate::support::{ORIGIN, Repo};

#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    pub tracks_by_label: bool,
    pub set: Set,
    /// The policy of `team`, an app of apps beneath `root`.
    pub team: Policy,
    pub applications: Vec<Application>,
    /// Folders that nothing deploys any longer.
    pub leftovers: Vec<Application>,
}

/// An ApplicationSet with one Application for each folder beneath `folder`.
#[derive(Clone, Debug, PartialEq)]
pub struct Set {
    pub folder: &'static str,
    pub policy: Policy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Policy {
    pub prunes: bool,
    pub cascades: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Application {
    pub name: String,
    pub parent: Parent,
    /// Beneath `apps`. Those of the set are named by their folder instead.
    pub folder: String,
    pub renderer: Renderer,
    pub policy: Policy,
    pub volumes: Vec<Volume>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Parent {
    Root,
    Team,
    Set,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Renderer {
    Plain,
    Kustomize,
    /// A value switches the volumes on, either in the chart or in the Application.
    Helm {
        has_own_values: bool,
    },
    /// Two plain folders, with the volumes in one of them.
    TwoSources {
        is_in_second: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Volume {
    pub name: String,
    pub holder: Holder,
    pub gibibytes: u32,
    /// Its `sync-options`.
    pub mark: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Holder {
    Claim,
    StatefulSet { replicas: u32, retention: &'static str },
}

fn yaml(object: &Value) -> String {
    serde_saphyr::to_string(object).unwrap()
}

fn source(path: &str) -> Value {
    json!({ "repoURL": ORIGIN, "targetRevision": "main", "path": path })
}

fn application(name: &str, sources: &[Value], namespace: &str, policy: Policy) -> Value {
    let mut object = json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": { "name": name, "namespace": "argocd" },
        "spec": {
            "project": "default",
            "destination": { "server": "https://kubernetes.default.svc", "namespace": namespace },
            "syncPolicy": { "automated": { "prune": policy.prunes } },
        },
    });
    match sources {
        [only] => object["spec"]["source"] = only.clone(),
        several => object["spec"]["sources"] = several.into(),
    }
    if policy.cascades {
        object["metadata"]["finalizers"] = json!(["resources-finalizer.argocd.argoproj.io"]);
    }
    object
}

fn config_map(name: &str) -> String {
    yaml(&json!({ "apiVersion": "v1", "kind": "ConfigMap", "metadata": { "name": name } }))
}

impl Layout {
    pub fn write(&self, repo: &Repo, side: &str) {
        let write = |path: &str, text: &str| {
            repo.write(format!("{side}/{path}"), text);
        };
        let pruning = Policy { prunes: true, cascades: false };
        write(
            "bootstrap/root.yaml",
            &yaml(&application("root", &[source("root")], "argocd", pruning)),
        );
        if self.tracks_by_label {
            let data = "data:\n  application.resourceTrackingMethod: label\n";
            write("bootstrap/argocd-cm.yaml", &(config_map("argocd-cm") + data));
        }
        // Argo CD prunes nothing from an Application that has no object left.
        write("root/settings.yaml", &config_map("root"));
        if self.applications.iter().any(|it| it.parent == Parent::Team) {
            write(
                "root/team.yaml",
                &yaml(&application("team", &[source("team")], "argocd", self.team)),
            );
            write("team/settings.yaml", &config_map("team"));
        }
        if self.applications.iter().any(|it| it.parent == Parent::Set) {
            write("root/services.yaml", &yaml(&self.set.manifest()));
        }
        for own in &self.leftovers {
            own.write_folder(&format!("apps/{}", own.folder), write);
        }
        for own in &self.applications {
            let (parent, folder) = match own.parent {
                Parent::Root => (Some("root"), format!("apps/{}", own.folder)),
                Parent::Team => (Some("team"), format!("apps/{}", own.folder)),
                Parent::Set => (None, format!("{}/{}", self.set.folder, own.name)),
            };
            let sources = own.write_folder(&folder, write);
            if let Some(parent) = parent {
                let manifest = application(&own.name, &sources, "data", own.policy);
                write(&format!("{parent}/{}.yaml", own.name), &yaml(&manifest));
            }
        }
    }
}

impl Set {
    fn manifest(&self) -> Value {
        let policy = Policy { cascades: false, ..self.policy };
        let template = application("", &[source("{{path}}")], "data", policy);
        let directories = json!([{ "path": format!("{}/*", self.folder) }]);
        json!({
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "ApplicationSet",
            "metadata": { "name": "services", "namespace": "argocd" },
            "spec": {
                "generators": [{
                    "git": { "repoURL": ORIGIN, "revision": "main", "directories": directories },
                }],
                "syncPolicy": { "preserveResourcesOnDeletion": !self.policy.cascades },
                "template": { "metadata": { "name": "{{path.basename}}" }, "spec": template["spec"] },
            },
        })
    }
}

impl Application {
    /// Returns the sources that deploy it.
    fn write_folder(&self, folder: &str, write: impl Fn(&str, &str)) -> Vec<Value> {
        let volumes =
            self.volumes.iter().map(|it| (format!("{}.yaml", it.name), yaml(&it.manifest())));
        let mut sources = vec![source(folder)];
        let settings = config_map(&format!("{}-settings", self.folder));
        match self.renderer {
            Renderer::Plain | Renderer::Kustomize => {
                let files: Vec<_> =
                    volumes.chain([("settings.yaml".to_owned(), settings)]).collect();
                files.iter().for_each(|(name, text)| write(&format!("{folder}/{name}"), text));
                if self.renderer == Renderer::Kustomize {
                    let names: Value = files.iter().map(|it| &*it.0).collect();
                    write(
                        &format!("{folder}/kustomization.yaml"),
                        &yaml(&json!({ "resources": names })),
                    );
                }
            }
            Renderer::Helm { has_own_values } => {
                write(
                    &format!("{folder}/Chart.yaml"),
                    "apiVersion: v2\nname: app\nversion: 1.0.0\n",
                );
                write(
                    &format!("{folder}/values.yaml"),
                    &format!("persistence: {}\n", !has_own_values),
                );
                write(&format!("{folder}/templates/settings.yaml"), &settings);
                for (name, text) in volumes {
                    let template =
                        format!("{{{{- if .Values.persistence }}}}\n{text}{{{{- end }}}}\n");
                    write(&format!("{folder}/templates/{name}"), &template);
                }
                if has_own_values {
                    sources[0]["helm"] = json!({ "valuesObject": { "persistence": true } });
                }
            }
            Renderer::TwoSources { is_in_second } => {
                let second = format!("{folder}/storage");
                write(&format!("{folder}/settings.yaml"), &settings);
                write(
                    &format!("{second}/more.yaml"),
                    &config_map(&format!("{}-more", self.folder)),
                );
                let place = if is_in_second { &second } else { folder };
                volumes.for_each(|(name, text)| write(&format!("{place}/{name}"), &text));
                sources.push(source(&second));
            }
        }
        sources
    }
}

impl Volume {
    fn manifest(&self) -> Value {
        let claim = json!({
            "accessModes": ["ReadWriteOnce"],
            "storageClassName": "standard",
            "resources": { "requests": { "storage": format!("{}Gi", self.gibibytes) } },
        });
        let mut metadata = json!({ "name": self.name });
        if let Some(mark) = self.mark {
            metadata["annotations"] = json!({ "argocd.argoproj.io/sync-options": mark });
        }
        let Holder::StatefulSet { replicas, retention } = self.holder else {
            return json!({
                "apiVersion": "v1",
                "kind": "PersistentVolumeClaim",
                "metadata": metadata,
                "spec": claim,
            });
        };
        let labels = json!({ "app": self.name });
        let mounts = json!([{ "name": "data", "mountPath": "/data" }]);
        json!({
            "apiVersion": "apps/v1",
            "kind": "StatefulSet",
            "metadata": metadata,
            "spec": {
                "replicas": replicas,
                "serviceName": self.name,
                "podManagementPolicy": "Parallel",
                "persistentVolumeClaimRetentionPolicy": {
                    "whenDeleted": retention,
                    "whenScaled": retention,
                },
                "selector": { "matchLabels": labels },
                "template": {
                    "metadata": { "labels": labels },
                    "spec": { "containers": [{ "name": "db", "image": "db:1", "volumeMounts": mounts }] },
                },
                "volumeClaimTemplates": [{ "metadata": { "name": "data" }, "spec": claim }],
            },
        })
    }
}
