//! A PVC that stays, while its application no longer finds its files where it did.

use crate::common::yaml::{Edit, FieldPath, Node};
use crate::model::k8s::{Kind, Object};
use crate::model::outcome::{Effect, Prediction};
use crate::model::rules::Rule;
use crate::model::storage::{Claim, ClaimFolder, Container, ContainerMount, name_of};
use crate::predict::controllers::ModelledObject;

const TELLING_KEYS: [&str; 6] = ["image", "command", "args", "env", "envFrom", "workingDir"];

/// One mount of base.
struct Mounted<'a> {
    container: &'a Container<'a>,
    mount: &'a ContainerMount<'a>,
    folder: &'a ClaimFolder<'a>,
}

struct Mounts<'a> {
    base: &'a ModelledObject<'a>,
    head: &'a ModelledObject<'a>,
    new: &'a [Container<'a>],
}

pub fn hidden(base: &ModelledObject<'_>, head: &ModelledObject<'_>) -> Vec<Prediction> {
    // A Job's mounts follow the task at hand.
    if head.object.group() == Kind::JOB.group {
        return vec![];
    }
    let (old, new) = (base.model.containers(), head.model.containers());
    let mounts = Mounts { base, head, new: &new };
    let each = old.iter().flat_map(|container| {
        container.claim_mounts().map(move |(mount, folder)| Mounted { container, mount, folder })
    });
    let predict = |old: Mounted<'_>| {
        let pvcs = base.model.pvcs_behind(old.folder.claim);
        if pvcs.is_empty() {
            return None;
        }
        let prediction = mounts.predict(&old)?;
        Some(prediction.effect(Effect::Hazard).pvcs(pvcs))
    };
    each.filter_map(predict).collect()
}

/// How messages refer to a container.
pub fn field_of(modelled: &ModelledObject<'_>, container: &Container<'_>) -> FieldPath {
    let pods = modelled.model.pods.as_ref().map(|it| it.field.clone()).unwrap_or_default();
    pods.at(container.list).item(name_of(container.node))
}

impl Mounts<'_> {
    fn predict(&self, old: &Mounted<'_>) -> Option<Prediction> {
        let is_mounted =
            |it: &Container<'_>| it.claim_mounts().any(|it| it.1.claim == old.folder.claim);
        if !self.new.iter().any(is_mounted) {
            return self.unmounted(old);
        }
        let same_name = self.new.iter().find(|it| name_of(it.node) == name_of(old.container.node));
        let new = if let [only] = self.new { only } else { same_name? };
        match new.folder_at(&old.mount.path) {
            Some(folder) if folder == *old.folder => None,
            Some(folder) if folder.claim == old.folder.claim => {
                self.other_folder(old, new).or_else(|| self.moved(old, new))
            }
            _ => self.moved(old, new).or_else(|| self.dropped(old, new)),
        }
    }

    /// A claim that leaves the pod altogether is left behind, and reported as that.
    fn unmounted(&self, old: &Mounted<'_>) -> Option<Prediction> {
        let (object, name) = (self.head.object, name_of(old.mount.node));
        let is_in_pod = match old.folder.claim {
            Claim::Named(claim) => {
                self.head.model.pods.as_ref()?.mounts().any(|it| it.claim == claim)
            }
            Claim::Template(_) => self.head.model.claim(name) == Some(old.folder.claim),
        };
        let sentence = format!(
            "No container of {object} will see the data of `{name}`: none mounts it any more"
        );
        is_in_pod.then(|| {
            Prediction::new(Rule::DataHidden, sentence)
                .causes([self.edit(old, "mountPath", None)])
                .help(
                    "Mount it again. Until then, what is written to that path is lost with the \
                     pod. If the data is no longer needed, remove the volume too.",
                )
        })
    }

    fn other_folder(&self, old: &Mounted<'_>, new: &Container<'_>) -> Option<Prediction> {
        let mount = new.mount_over(&old.mount.path).filter(|it| it.path == old.mount.path)?;
        let is_handed_over = new.claim_mounts().any(|(mount, folder)| {
            folder == old.folder && old.container.mounts.iter().all(|it| it.path != mount.path)
        });
        let (object, name, path) =
            (self.head.object, name_of(old.mount.node), old.mount.path.join("/"));
        let sentence = format!(
            "{object} will see another folder of `{name}` at /{path}, and not the files that are \
             there now"
        );
        let edits = ["subPath", "subPathExpr"].map(|key| self.edit(old, key, Some(mount.node)));
        (!is_handed_over).then(|| {
            Prediction::new(Rule::DataHidden, sentence)
                .causes(edits.into_iter().filter(|it| it.old != it.new))
                .help("Keep the old `subPath`, or move the files on the volume while the pods are stopped.")
        })
    }

    /// With a new image, environment or configuration, a new path is usually meant.
    fn moved(&self, old: &Mounted<'_>, new: &Container<'_>) -> Option<Prediction> {
        let is_new_place = |(mount, folder): &(&ContainerMount<'_>, &ClaimFolder<'_>)| {
            *folder == old.folder && old.container.folder_at(&mount.path).as_ref() != Some(folder)
        };
        let (mount, _) = new.claim_mounts().find(is_new_place)?;
        let (object, name, path) =
            (self.head.object, name_of(old.mount.node), old.mount.path.join("/"));
        let sentence = format!(
            "{object} will no longer find the data of `{name}` at /{path}: the mount moves, and \
             nothing tells the container so"
        );
        self.is_untold(old, new).then(|| {
            Prediction::new(Rule::DataHidden, sentence)
                .causes([self.edit(old, "mountPath", Some(mount.node))])
                .help(
                    "Keep the old path, or point the application at the new one. If it has always \
                     written to the new path, copy those files out first: the mount covers them.",
                )
        })
    }

    /// The claim is still mounted, but not where the main container had this folder of it.
    fn dropped(&self, old: &Mounted<'_>, new: &Container<'_>) -> Option<Prediction> {
        let is_main = self.new.first().is_some_and(|it| std::ptr::eq(it, new));
        let is_in_sight = new.claim_mounts().any(|(_, folder)| {
            folder.claim == old.folder.claim
                && (old.folder.sub_path.starts_with(&folder.sub_path)
                    || folder.sub_path.starts_with(&old.folder.sub_path))
        });
        let (object, name, path) = (self.head.object, name_of(new.node), old.mount.path.join("/"));
        let sentence = format!(
            "{object} will no longer find its files at /{path}: the container `{name}` does not \
             mount them any more"
        );
        (is_main && !is_in_sight && self.is_untold(old, new)).then(|| {
            Prediction::new(Rule::DataHidden, sentence)
                .causes([self.edit(old, "mountPath", None)])
                .help("Mount it again. Until then, what is written to that path is lost with the pod.")
        })
    }

    /// Whether nothing changes that could tell the application of another path.
    fn is_untold(&self, old: &Mounted<'_>, new: &Container<'_>) -> bool {
        let telling = |it: &Container<'_>| it.node.only(&TELLING_KEYS);
        telling(old.container) == telling(new) && !self.is_reconfigured(new)
    }

    fn is_reconfigured(&self, container: &Container<'_>) -> bool {
        let (Some(old), Some(new)) = (&self.base.model.pods, &self.head.model.pods) else {
            return false;
        };
        let is_read = |name: &str| {
            let volumes = new
                .volumes
                .iter()
                .map(|it| it.with("name", None).with("persistentVolumeClaim", None));
            let mut readers = volumes.chain([container.node.only(&["env", "envFrom"])]);
            readers.any(|it| it.value.has_text(&|text| text == name))
        };
        let is_configuration = |it: &Object| it.is(Kind::CONFIG_MAP) || it.is(Kind::SECRET);
        let is_edited =
            |it: &Object| self.base.deployment.objects.iter().all(|old| old.root != it.root);
        let mut objects = self.head.deployment.objects.iter();
        old.volumes != new.volumes
            || objects.any(|it| is_configuration(it) && is_read(&it.name) && is_edited(it))
    }

    fn edit(&self, old: &Mounted<'_>, key: &str, new: Option<&Node>) -> Edit {
        let is_device = old.mount.node.get("devicePath").is_some();
        let (list, key) =
            if is_device { ("volumeDevices", "devicePath") } else { ("volumeMounts", key) };
        let field = field_of(self.base, old.container).at(list).item(name_of(old.mount.node));
        Edit::new(field.at(key), old.mount.node.get(key), new.and_then(|it| it.get(key)))
    }
}
