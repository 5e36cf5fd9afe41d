//! The storage side of a pod template.

use super::pvc_spec::PvcSpec;
use super::templates::Templates;
use crate::common::Problem;
use crate::common::yaml::{FieldPath, Node};

/// A workload's pod template, and the volumes in it.
#[derive(Clone)]
pub struct Pods {
    /// How messages refer to the pod spec.
    pub field: FieldPath,
    pub spec: Node,
    /// Whether pods run all the time, unlike a Job's or those of a set scaled to zero.
    pub are_running: bool,
    /// The volumes that no claim template displaces.
    pub volumes: Vec<Node>,
    /// The templates of generic ephemeral volumes, named after their volume.
    pub ephemeral: Vec<PvcSpec>,
}

/// A pod volume that names a PVC.
pub struct Mount<'a> {
    pub volume: &'a str,
    pub claim: &'a str,
    pub node: &'a Node,
}

impl Pods {
    /// The pod spec at the dotted path `field`, if there is one.
    pub fn read(
        root: &Node,
        field: &str,
        are_running: bool,
        is_displaced: impl Fn(&str) -> bool,
    ) -> Result<Option<Self>, Problem> {
        let Some(spec) = root.at(field) else { return Ok(None) };
        let volumes = spec.items_at("volumes").iter().filter(|it| !is_displaced(name_of(it)));
        let volumes: Vec<Node> = volumes.cloned().collect();
        let mut ephemeral = Vec::new();
        for volume in &volumes {
            if let Some(template) = volume.at("ephemeral.volumeClaimTemplate") {
                let name = name_of(volume).to_owned();
                let field = FieldPath::from(field)
                    .at("volumes")
                    .item(&name)
                    .at("ephemeral.volumeClaimTemplate");
                ephemeral.push(PvcSpec { name, ..PvcSpec::read(field, template)? });
            }
        }
        Ok(Some(Self { field: field.into(), spec: spec.clone(), are_running, volumes, ephemeral }))
    }

    pub fn mounts(&self) -> impl Iterator<Item = Mount<'_>> {
        self.volumes.iter().filter_map(Mount::of)
    }

    pub fn volume(&self, name: &str) -> Option<&Node> {
        self.volumes.iter().find(|volume| name_of(volume) == name)
    }

    /// The containers' mounts that name neither a volume nor one of `templates`.
    pub fn dangling_mounts(&self, templates: &Templates) -> Vec<&Node> {
        let containers =
            ["containers", "initContainers"].into_iter().flat_map(|it| self.spec.items_at(it));
        let mounts = containers.flat_map(|container| container.items_at("volumeMounts"));
        let is_dangling =
            |name: &str| self.volume(name).is_none() && templates.named(name).is_none();
        mounts.filter(|mount| is_dangling(name_of(mount))).collect()
    }

    /// The containers' images, less tag and digest.
    pub fn image_names(&self) -> impl Iterator<Item = &str> {
        self.spec.items_at("containers").iter().filter_map(|container| {
            let last = container.text_at("image")?.split('@').next()?.rsplit('/').next()?;
            last.split(':').next()
        })
    }
}

impl<'a> Mount<'a> {
    pub fn of(volume: &'a Node) -> Option<Self> {
        let node = volume.at("persistentVolumeClaim.claimName")?;
        Some(Self { volume: name_of(volume), claim: node.text()?, node })
    }
}

/// The `name` of a volume, container or other list item.
pub fn name_of(item: &Node) -> &str {
    item.text_at("name").unwrap_or_default()
}
