//! Argo CD's kinds, and what an ApplicationSet may do to its Applications.

use crate::common::RepoPath;
use crate::common::yaml::Node;
use crate::model::k8s::{Kind, Object};
use crate::model::remedy::{Step, kubectl};

pub const APPLICATION: Kind = Kind::new("argoproj.io", "Application");

pub const APPLICATION_SET: Kind = Kind::new("argoproj.io", "ApplicationSet");

pub const API: &str = "argoproj.io/v1alpha1";

pub const KINDS: [Kind; 2] = [APPLICATION, APPLICATION_SET];

pub const FINALIZER: &str = "resources-finalizer.argocd.argoproj.io";

pub const PRESERVE: &str = "spec.syncPolicy.preserveResourcesOnDeletion";

pub const POLICY: &str = "spec.syncPolicy.applicationsSync";

/// How the ApplicationSet controller is set up.
#[derive(Clone, Default)]
pub struct SetController {
    /// The policy of a set that has none.
    usual_policy: Option<String>,
    /// Whether that counts for every set, whatever its own says.
    imposes_policy: bool,
    /// Whether the pattern of a git generator's files is a glob, and not a pathspec of git.
    pub globs_files: bool,
    /// Where git shows its flags, if anywhere.
    pub file: Option<RepoPath>,
}

/// What a set does to the Applications that exist.
#[derive(Clone, Copy)]
pub struct Policy {
    pub updates: bool,
    pub deletes: bool,
}

impl Policy {
    /// For an Application that no edit of `set` reaches. `None` if the set updates it.
    pub fn step_against_cascade(self, set: &Object, name: &str) -> Option<Step> {
        let application = Object {
            namespace: set.namespace.clone(),
            ..Object::new(API, &APPLICATION.name, name, set.root.only(&[]))
        };
        let patch = r#"--type merge -p '{"metadata":{"finalizers":null}}'"#;
        let text = format!("First take the finalizer off by hand, since {set} updates nothing:");
        (!self.updates).then(|| Step::run(text, [kubectl::on(&application, "patch", patch)]))
    }
}

impl SetController {
    /// `parameters` is the data of `argocd-cmd-params-cm`, if git has it.
    pub fn of(parameters: Option<&Node>) -> Self {
        let flag = |name: &str| {
            let value = parameters?.get(&format!("applicationsetcontroller.{name}"))?.scalar()?;
            (!value.is_empty()).then(|| value.into_owned())
        };
        let is_on = |name| flag(name).is_some_and(|it| it.eq_ignore_ascii_case("true"));
        let (usual_policy, allows_own) = (flag("policy"), "enable.policy.override");
        let is_decided = usual_policy.is_some() || flag(allows_own).is_some();
        Self {
            usual_policy,
            imposes_policy: is_decided && !is_on(allows_own),
            globs_files: is_on("enable.new.git.file.globbing"),
            file: parameters.map(|it| it.span.path().clone()),
        }
    }

    pub fn policy(&self, set: &Object) -> Policy {
        let own = if self.imposes_policy { None } else { set.root.text_at(POLICY) };
        let policy = own.or(self.usual_policy.as_deref());
        Policy {
            updates: !matches!(policy, Some("create-only" | "create-delete")),
            deletes: !matches!(policy, Some("create-only" | "create-update")),
        }
    }
}
