//! Reads `vctlint.toml`.

use std::collections::BTreeMap;

use super::item::{self, Item};

use super::patterns::Patterns;
use super::targets::{set_gate, set_target};
use super::{Declared, Layer, Settings};
use crate::path::RepoPath;

use crate::platform::{OutsideClass, Platform};
use crate::policy::{Fingerprint, Level};
use crate::problem::Problem;
use crate::rules::Rule;
use crate::source::Blob;
use crate::yaml;

const FORMAT_VERSION: &str = "1";
const LAYER_KEYS: [&str; 4] = ["targets", "feature-gates", "storage-classes", "rules"];
const TOP_KEYS: [&str; 6] =
    ["version", "accepted", "default-branch", "exclude", "override", "deployment"];

impl Settings {
    pub fn read(blob: &Blob) -> Result<Self, Problem> {
        let named =
            |it: Problem| Problem { message: format!("{}: {}", blob.path, it.message), ..it };
        let file = yaml::decode(&blob.path, blob.bytes().map_err(named)?)?;
        item::parse(&file, Self::from_table)
    }

    fn from_table(root: &Item<'_>) -> Result<Self, Problem> {
        if let Some(version) = root.get("version").filter(|it| it.source() != FORMAT_VERSION) {
            return Err(Problem::new(format!(
                "settings of format version {} are not known",
                version.source()
            ))
            .help(format!("Upgrade vctlint, or write `version = {FORMAT_VERSION}`."))
            .at(&version.place()));
        }
        let mut layers = vec![root.layer(&TOP_KEYS, None)?];
        for table in root.tables("override")? {
            let paths = table.require("paths", "an override", r#"["folder"]"#)?;
            layers.push(table.layer(&["paths"], Some(paths.patterns()?))?);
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
            default_branch: root.text_at("default-branch")?,
            accepted: root.accepted()?,
            exclude: root.get("exclude").map(|it| it.patterns()).transpose()?.unwrap_or_default(),
            layers,
            flags: Platform::default(),
        })
    }
}

impl Item<'_> {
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

    fn layer(&self, own_keys: &[&str], paths: Option<Patterns>) -> Result<Layer, Problem> {
        self.allow_only(&[own_keys, &LAYER_KEYS].concat())?;
        let entries = |key| self.get(key).map_or(Ok(vec![]), |table| table.entries());
        let mut layer = Layer { paths, platform: Platform::default(), levels: BTreeMap::new() };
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
