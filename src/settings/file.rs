//! Reads `vctlint.toml`. Every mistake is reported at its line.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::patterns::Patterns;
use super::targets::{set_gate, set_target};
use super::{Declared, Layer, Settings};
use crate::path::RepoPath;
use crate::place::{Place, TextFile};
use crate::platform::{OutsideClass, Platform};
use crate::policy::Level;
use crate::problem::Problem;
use crate::rules::Rule;
use crate::source::Blob;
use crate::yaml;

const FORMAT_VERSION: &str = "1";
const LAYER_KEYS: [&str; 4] = ["targets", "feature-gates", "storage-classes", "rules"];
const TOP_KEYS: [&str; 5] = ["version", "default-branch", "exclude", "override", "deployment"];

/// A value in the file, with its key.
#[derive(Clone)]
struct Item<'a> {
    file: &'a Arc<TextFile>,
    key: &'a str,
    key_span: Range<usize>,
    value: &'a Spanned<DeValue<'a>>,
}

impl Settings {
    pub fn read(blob: &Blob) -> Result<Self, Problem> {
        let named =
            |it: Problem| Problem { message: format!("{}: {}", blob.path, it.message), ..it };
        let file = yaml::decode(&blob.path, blob.bytes().map_err(named)?)?;
        let table = DeTable::parse(&file.text).map_err(|error| {
            Problem::new(format!("invalid TOML: {}", error.message().trim()))
                .help("Settings are TOML: `key = \"value\"`, with text in quotes.")
                .at(&Place::new(&file, error.span().unwrap_or_default()))
        })?;
        let value = Spanned::new(table.span(), DeValue::Table(table.into_inner()));
        let root = Item { file: &file, key: "", key_span: 0..0, value: &value };

        if let Some(version) = root.get("version").filter(|it| it.source() != FORMAT_VERSION) {
            return Err(Problem::new(format!(
                "settings of format version {} are not known",
                version.source()
            ))
            .help(format!("Upgrade vctlint, or write `version = {FORMAT_VERSION}`."))
            .at(&version.place()));
        }
        let mut layers = vec![root.layer(&TOP_KEYS, None)?];
        for table in root
            .get("override")
            .map_or(Ok(vec![]), |it| it.list("a list of tables: write `[[override]]`"))?
        {
            let paths = table.get("paths").ok_or_else(|| {
                Problem::new("an override has no `paths`")
                    .help("Add `paths = [\"folder\"]`.")
                    .at(&table.place())
            })?;
            layers.push(table.layer(&["paths"], Some(paths.patterns()?))?);
        }
        let declared = root
            .get("deployment")
            .map_or(Ok(vec![]), |it| it.list("a list of tables: write `[[deployment]]`"))?;
        let mut deployments: Vec<Declared> = Vec::new();
        for table in declared {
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
            default_branch: root
                .get("default-branch")
                .map(|it| it.text().map(str::to_owned))
                .transpose()?,
            exclude: root.get("exclude").map(|it| it.patterns()).transpose()?.unwrap_or_default(),
            layers,
            flags: Platform::default(),
        })
    }
}

impl<'a> Item<'a> {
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
        let text = |key| self.get(key).map(|it| it.text().map(str::to_owned)).transpose();
        let path = self
            .get("path")
            .ok_or_else(|| {
                Problem::new("a deployment has no `path`")
                    .help("Add `path = \"folder\"`.")
                    .at(&self.place())
            })?
            .path()?;
        let values = self.get("values").map_or(Ok(vec![]), |it| it.list("a list of files"))?;
        Ok(Declared {
            name: text("name")?.unwrap_or_else(|| path.to_string()),
            path,
            cluster: text("cluster")?,
            namespace: text("namespace")?,
            release: text("release")?,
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

    fn allow_only(&self, keys: &[&str]) -> Result<(), Problem> {
        match self.entries()?.iter().find(|entry| !keys.contains(&entry.key)) {
            Some(entry) => {
                Err(entry.blame_key(Problem::unknown("setting", entry.key, keys.iter().copied())))
            }
            None => Ok(()),
        }
    }

    fn entries(&self) -> Result<Vec<Self>, Problem> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let item = |(key, value): (&'a Spanned<_>, _)| {
            let name: &'a std::borrow::Cow<'a, str> = key.get_ref();
            Self { file: self.file, key: name, key_span: key.span(), value }
        };
        Ok(table.iter().map(item).collect())
    }

    fn get(&self, key: &str) -> Option<Self> {
        self.entries().ok()?.into_iter().find(|entry| entry.key == key)
    }

    fn list(&self, expectation: &str) -> Result<Vec<Self>, Problem> {
        let array = self.value.get_ref().as_array().ok_or_else(|| self.expected(expectation))?;
        Ok(array.iter().map(|value| Self { value, ..self.clone() }).collect())
    }

    fn text(&self) -> Result<&'a str, Problem> {
        let quoted = || self.expected("a string").help(format!("Write `\"{}\"`.", self.source()));
        self.value.get_ref().as_str().ok_or_else(quoted)
    }

    fn flag(&self) -> Result<bool, Problem> {
        self.value.get_ref().as_bool().ok_or_else(|| self.expected("true or false, without quotes"))
    }

    fn source(&self) -> &str {
        self.file.text.get(self.value.span()).unwrap_or_default()
    }

    fn place(&self) -> Place {
        Place::new(self.file, self.value.span())
    }

    fn blame_key(&self, problem: Problem) -> Problem {
        problem.at(&Place::new(self.file, self.key_span.clone()))
    }

    fn expected(&self, what: &str) -> Problem {
        Problem::new(format!("`{}` must be {what}", self.key)).at(&self.place())
    }
}
