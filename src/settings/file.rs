//! Reads `vctlint.toml`.

use std::collections::BTreeMap;

use std::path::Path;
use std::sync::Arc;

use super::patterns::Patterns;
use super::targets::{set_gate, set_target};
use super::{Declared, Layer, Settings};
use crate::path::RepoPath;

use crate::fingerprint::Fingerprint;
use crate::place::TextFile;
use crate::platform::{OutsideClass, Platform};
use crate::predict;
use crate::problem::Problem;
use crate::profile::{self, Profile};
use crate::rules::Rule;
use crate::severity::Level;
use crate::source::{self, Blob, Snapshot};
use crate::toml_file::{self, Item};
use crate::yaml;

const LAYER_KEYS: [&str; 4] = ["targets", "feature-gates", "storage-classes", "rules"];
const TOP_KEYS: [&str; 7] =
    ["version", "profiles", "accepted", "default-branch", "exclude", "override", "deployment"];

/// Loads a file that the settings name, from their own folder.
type Loader<'a> = &'a dyn Fn(&RepoPath) -> Result<Option<Arc<Blob>>, Problem>;

impl Settings {
    /// The settings at `path`; the defaults if there is no such file.
    pub fn in_snapshot(snapshot: &Snapshot, path: &RepoPath) -> Result<Self, Problem> {
        let load = |it: &RepoPath| {
            path.parent().join(it.as_str()).map_or(Ok(None), |it| Ok(snapshot.read(&it)?.cloned()))
        };
        snapshot.read(path)?.map_or_else(|| Ok(Self::default()), |blob| Self::read(blob, &load))
    }

    /// `blob` is what `file` holds, or is about to.
    pub fn on_disk(file: &Path, blob: &Blob) -> Result<Self, Problem> {
        let folder = file.parent().unwrap_or(file);
        let load = |it: &RepoPath| {
            let path = folder.join(it.as_str());
            let is_inside = path.canonicalize().is_ok_and(|real| {
                folder.join(".").canonicalize().is_ok_and(|it| real.starts_with(it))
            });
            is_inside.then(|| source::read_stream(&path)).transpose()
        };
        Self::read(blob, &load)
    }

    fn read(blob: &Blob, load: Loader<'_>) -> Result<Self, Problem> {
        toml_file::parse(&text_of(blob)?, |root| Self::from_table(root, load))
    }

    fn from_table(root: &Item<'_>, load: Loader<'_>) -> Result<Self, Problem> {
        root.check_version("settings")?;
        let named = root.all("profiles");
        let profiles: Vec<&Profile> =
            named.iter().map(|it| it.profile(load)).collect::<Result<_, _>>()?;
        let mut layers = vec![root.layer(&TOP_KEYS, None, &profiles)?];
        for table in root.tables("override")? {
            let paths = table.require("paths", "an override", r#"["folder"]"#)?;
            layers.push(table.layer(&["paths"], Some(paths.patterns()?), &profiles)?);
        }
        let mut deployments: Vec<Declared> = Vec::new();
        for table in root.tables("deployment")? {
            let deployment = table.deployment()?;
            if deployments.iter().any(|it| it.name == deployment.name) {
                let problem =
                    Problem::new(format!("two deployments are named `{}`", deployment.name));
                return Err(problem.help("Give each a `name` of its own.").at(&table.place()));
            }
            deployments.push(deployment);
        }
        Ok(Self {
            deployments,
            profiles,
            profile_files: named.iter().map(Item::path).collect::<Result<_, _>>()?,
            default_branch: root.text_at("default-branch")?,
            accepted: root.accepted()?,
            exclude: root.get("exclude").map(|it| it.patterns()).transpose()?.unwrap_or_default(),
            layers,
            flags: Platform::default(),
        })
    }
}

fn text_of(blob: &Blob) -> Result<Arc<TextFile>, Problem> {
    let named = |it: Problem| Problem { message: format!("{}: {}", blob.path, it.message), ..it };
    yaml::decode(&blob.path, blob.bytes().map_err(named)?)
}

impl Item<'_> {
    fn profile(&self, load: Loader<'_>) -> Result<&'static Profile, Problem> {
        let path = self.path()?;
        let blob = load(&path)?.ok_or_else(|| {
            Problem::new(format!("the profile `{path}` does not exist"))
                .help("Name a file in or beneath the folder of the settings.")
                .at(&self.place())
        })?;
        let profile = profile::read(&text_of(&blob)?)?;
        match profile.kinds.iter().find(|it| predict::is_built_in(**it)) {
            Some(kind) => Err(Problem::new(format!(
                "the profile `{path}` describes {}, which is built in",
                kind.name
            ))
            .help("Take that kind out of it.")
            .at(&self.place())),
            None => Ok(profile),
        }
    }

    fn accepted(&self) -> Result<BTreeMap<Fingerprint, String>, Problem> {
        let mut accepted = BTreeMap::new();
        for table in self.tables("accepted")? {
            table.allow_only(&["fingerprints", "reason"])?;
            let reason = table.require("reason", "an acceptance", r#""why it is safe""#)?.text()?;
            let fingerprints = table.require("fingerprints", "an acceptance", r#"["..."]"#)?;
            for item in fingerprints.list("a list of fingerprints")? {
                let fingerprint =
                    Fingerprint::read(item.text()?).map_err(|it| it.at(&item.place()))?;
                accepted.insert(fingerprint, reason.to_owned());
            }
        }
        Ok(accepted)
    }

    fn layer(
        &self,
        own_keys: &[&str],
        paths: Option<Patterns>,
        profiles: &[&'static Profile],
    ) -> Result<Layer, Problem> {
        self.allow_only(&[own_keys, &LAYER_KEYS].concat())?;
        let entries = |key| self.get(key).map_or(Ok(vec![]), |table| table.entries());
        let platform = Platform { profiles: profiles.to_vec(), ..Platform::default() };
        let mut layer = Layer { paths, platform, levels: BTreeMap::new() };
        for target in entries("targets")? {
            set_target(&mut layer.platform, target.key, target.text()?)
                .map_err(|it| target.blame_key(it))?;
        }
        for gate in entries("feature-gates")? {
            set_gate(&mut layer.platform, gate.key, gate.flag()?)
                .map_err(|it| gate.blame_key(it))?;
        }
        for class in entries("storage-classes")? {
            let outside = class.class()?;
            if outside.is_default && layer.platform.classes.values().any(|it| it.is_default) {
                return Err(class.blame_key(
                    Problem::new("two storage classes are the default")
                        .help("Keep `default = true` on one."),
                ));
            }
            layer.platform.classes.insert(class.key.to_owned(), outside);
        }
        for rule in entries("rules")? {
            let level = Level::named(rule.text()?).map_err(|it| it.at(&rule.place()))?;
            layer.levels.insert(Rule::named(rule.key).map_err(|it| rule.blame_key(it))?, level);
        }
        Ok(layer)
    }

    fn deployment(&self) -> Result<Declared, Problem> {
        self.allow_only(&["name", "path", "cluster", "namespace", "release", "values"])?;
        let path = self.require("path", "a deployment", r#""folder""#)?.path()?;
        let values = self.get("values").map_or(Ok(vec![]), |it| it.list("a list of files"))?;
        Ok(Declared {
            name: self.text_at("name")?.unwrap_or_else(|| path.to_string()),
            path,
            cluster: self.text_at("cluster")?,
            namespace: self.text_at("namespace")?,
            release: self.text_at("release")?,
            values: values.iter().map(Self::path).collect::<Result<_, _>>()?,
        })
    }

    fn path(&self) -> Result<RepoPath, Problem> {
        RepoPath::default()
            .join(self.text()?)
            .ok_or_else(|| self.expected("a path from the repository's root"))
    }

    fn class(&self) -> Result<OutsideClass, Problem> {
        const EXPANDS: &str = "allow-volume-expansion";
        self.allow_only(&[EXPANDS, "default"])?;
        let expands = self.get(EXPANDS).ok_or_else(|| {
            let problem =
                Problem::new(format!("the storage class `{}` has no `{EXPANDS}`", self.key));
            self.blame_key(
                problem.help("Set it to true or false, as `kubectl get storageclass` shows."),
            )
        })?;
        let is_default = self.get("default").map_or(Ok(false), |it| it.flag())?;
        Ok(OutsideClass { expands: expands.flag()?, is_default })
    }

    fn patterns(&self) -> Result<Patterns, Problem> {
        let mut globs = Vec::new();
        for item in self.list("a list, such as `[\"docs\"]`")? {
            globs.extend(Patterns::compile(item.text()?).map_err(|it| it.at(&item.place()))?);
        }
        Patterns::new(globs).map_err(|it| it.at(&self.place()))
    }
}
