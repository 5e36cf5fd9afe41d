//! Seeded layouts, each with one to three edits of the kinds that people make.

use fastrand::Rng;

use crate::Test;
use crate::layout::{Application, Holder, Layout, Parent, Policy, Renderer, Set, Volume};
use crate::support::{Repo, seeds};
use crate::verdict::{self, Group};

const MARKS: [&str; 3] = ["Prune=false", "Delete=false", "Prune=false,Delete=false"];

#[derive(Clone, Copy, Debug)]
enum Edit {
    MoveVolume,
    SplitVolumeOff,
    RemoveVolume,
    RenameVolume,
    Resize,
    ScaleDown,
    ChangeMark,
    RemoveApplication,
    RenameApplication,
    ChangeParent,
    /// The Application follows its files to a new folder.
    Repoint {
        does_old_folder_stay: bool,
    },
    /// A value moves from the chart into the Application, or the volumes to the other source.
    Rearrange,
    ChangePruning,
    ChangeCascade,
}

const EDITS: [Edit; 16] = [
    Edit::MoveVolume,
    Edit::MoveVolume,
    Edit::SplitVolumeOff,
    Edit::RemoveVolume,
    Edit::RenameVolume,
    Edit::Resize,
    Edit::ScaleDown,
    Edit::ChangeMark,
    Edit::RemoveApplication,
    Edit::RenameApplication,
    Edit::ChangeParent,
    Edit::Repoint { does_old_folder_stay: false },
    Edit::Repoint { does_old_folder_stay: true },
    Edit::Rearrange,
    Edit::ChangePruning,
    Edit::ChangeCascade,
];

pub fn tests() -> Vec<Test> {
    let test = |seed| Test {
        name: format!("generated/{seed:03}"),
        body: Box::new(move |argo| {
            verdict::compare(argo, Group::Generated, change(seed).path());
            Ok(())
        }),
        is_slow: false,
    };
    seeds("VCTLINT_MERGES", 12).map(test).collect()
}

/// A folder with a `base` and a `head`.
fn change(seed: u64) -> Repo {
    let mut rng = Rng::with_seed(seed);
    let base = layout(&mut rng);
    let (mut head, mut edits) = (base.clone(), vec![]);
    // Edits of one Application are the ones that bear on each other.
    let (chosen, count) = (rng.usize(..base.applications.len()), rng.usize(1..=3));
    while edits.len() < count || head == base {
        let (edit, mut edited) = (rng.choice(EDITS).unwrap(), head.clone());
        let position = if rng.u8(..4) == 0 { rng.usize(..2) } else { chosen };
        if edited.make(edit, position, &mut rng).is_some() && edited != head {
            head = edited;
            edits.push(edit);
        }
    }
    let folder = Repo::folder();
    base.write(&folder, "base");
    head.write(&folder, "head");
    folder.write("expect.json", serde_json::json!({ "about": format!("{edits:?}") }).to_string());
    folder
}

fn policy(rng: &mut Rng) -> Policy {
    Policy { prunes: rng.u8(..4) > 0, cascades: rng.u8(..3) > 0 }
}

fn layout(rng: &mut Rng) -> Layout {
    let mut application = |name: &str| {
        let parent = rng.choice([Parent::Root, Parent::Root, Parent::Team, Parent::Set]).unwrap();
        let renderers = [
            Renderer::Plain,
            Renderer::Kustomize,
            Renderer::Helm { has_own_values: false },
            Renderer::TwoSources { is_in_second: false },
        ];
        // A set's template has one source.
        let renderer = renderers[rng.usize(..if parent == Parent::Set { 3 } else { 4 })];
        let count = rng.usize(1..=2);
        let volumes =
            ["files", "logs"].iter().take(count).map(|it| volume(format!("{name}-{it}"), rng));
        let (name, volumes) = (name.to_owned(), volumes.collect());
        Application { folder: name.clone(), name, parent, renderer, volumes, policy: policy(rng) }
    };
    Layout {
        applications: ["shop", "wiki"].map(&mut application).into(),
        tracks_by_label: rng.u8(..4) == 0,
        set: Set { folder: "services", policy: policy(rng) },
        team: policy(rng),
        leftovers: vec![],
    }
}

fn volume(name: String, rng: &mut Rng) -> Volume {
    let holder = match rng.u8(..4) {
        0 => Holder::StatefulSet { replicas: 2, retention: "Retain" },
        1 => Holder::StatefulSet { replicas: 2, retention: "Delete" },
        _ => Holder::Claim,
    };
    let mark = if rng.u8(..4) == 0 { rng.choice(MARKS) } else { None };
    Volume { name, holder, gibibytes: 10, mark }
}

impl Layout {
    /// Edits the Application at `position`. `None` if it does not lend itself to that edit.
    fn make(&mut self, edit: Edit, position: usize, rng: &mut Rng) -> Option<()> {
        let count = self.applications.len();
        let own = self.applications.get_mut(position.min(count.checked_sub(1)?))?;
        let is_generated = own.parent == Parent::Set;
        let policy = if is_generated { &mut self.set.policy } else { &mut own.policy };
        match edit {
            Edit::MoveVolume if count > 1 => {
                let volume = own.volumes.pop()?;
                self.applications[(position + 1) % count].volumes.push(volume);
            }
            Edit::SplitVolumeOff => {
                let volume = own.volumes.pop()?;
                let (name, folder) =
                    (format!("{}-only", volume.name), format!("{}-only", volume.name));
                let new = Application { name, folder, volumes: vec![volume], ..own.clone() };
                self.applications.iter().all(|it| it.name != new.name).then_some(())?;
                self.applications.push(new);
            }
            Edit::RemoveVolume => drop(own.volumes.pop()?),
            Edit::RenameVolume => own.volumes.last_mut()?.name += "-new",
            Edit::Resize => own.volumes.last_mut()?.gibibytes = rng.choice([5, 20, 20])?,
            Edit::ScaleDown => match &mut own.volumes.last_mut()?.holder {
                Holder::StatefulSet { replicas, .. } => *replicas = 1,
                Holder::Claim => return None,
            },
            Edit::ChangeMark => {
                let mark = &mut own.volumes.last_mut()?.mark;
                *mark = if mark.is_some() { None } else { rng.choice(MARKS) };
            }
            Edit::RemoveApplication if count > 1 => {
                let removed = self.applications.remove(position.min(count - 1));
                self.leftovers.extend((!is_generated && rng.bool()).then_some(removed));
            }
            Edit::RenameApplication => own.name += "-app",
            Edit::ChangeParent => {
                let has_one_source = matches!(
                    own.renderer,
                    Renderer::Plain
                        | Renderer::Kustomize
                        | Renderer::Helm { has_own_values: false }
                );
                own.parent = [Parent::Root, Parent::Team, Parent::Set]
                    [rng.usize(..if has_one_source { 3 } else { 2 })];
            }
            Edit::Repoint { .. } if is_generated => self.set.folder = "workloads",
            Edit::Repoint { does_old_folder_stay } => {
                let old = Application { volumes: vec![], ..own.clone() };
                self.leftovers.extend(does_old_folder_stay.then_some(old));
                own.folder += "-moved";
            }
            Edit::Rearrange => match &mut own.renderer {
                Renderer::Helm { has_own_values: it }
                | Renderer::TwoSources { is_in_second: it }
                    if !is_generated =>
                {
                    *it = !*it
                }
                plain @ Renderer::Plain => *plain = Renderer::Kustomize,
                _ => return None,
            },
            Edit::ChangePruning => policy.prunes = !policy.prunes,
            Edit::ChangeCascade => policy.cascades = !policy.cascades,
            Edit::MoveVolume | Edit::RemoveApplication => return None,
        }
        Some(())
    }
}
