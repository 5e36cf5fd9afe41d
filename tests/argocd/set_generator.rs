//! Makes ApplicationSets from seeds, and the repository that their generators read.

use fastrand::Rng;
use itertools::Itertools;
use serde_json::{Value, json};

use crate::installation::SECRET_TYPE;
use crate::support::{ORIGIN, Repo, claim};
use crate::world::name;

const FOLDERS: [&str; 7] = [
    "apps/db",
    "apps/Web_UI",
    "apps/_old",
    "apps/.hidden",
    "apps/team/cache",
    "apps/team/db",
    "infra/log.store",
];
const FILES: [(&str, &str); 7] = [
    ("envs/prod/config.yaml", "{id: a, tier: Gold_1, db: {size: 10Gi, count: 3}}"),
    ("envs/dev/config.yaml", "{id: b, tier: 'x.y z', db: {size: 1Gi, count: 1}, extra: here}"),
    ("envs/dev/eu/config.yaml", "{id: c, tier: eu/west, db: {size: 2Gi, count: 0}, extra: ''}"),
    ("envs/prod/more.json", r#"[{"id": "d", "tier": "t", "db": {"size": "3Gi", "count": 2.5}}]"#),
    ("envs/prod/none.yaml", "[]"),
    (
        "envs/top.yaml",
        "- {id: e, tier: u, db: {size: 4Gi, count: 7}}\n- {id: f, tier: v, db: {size: 5Gi, count: 8}}",
    ),
    ("root.yaml", "{id: g, tier: w, db: {size: 6Gi, count: 9}}"),
];
const FOLDER_PATTERNS: [&str; 12] = [
    "apps/*",
    "apps/*",
    "apps/*/*",
    "./apps/*",
    "apps/{db,team}",
    "apps/[^_]*",
    "apps/[!_]*",
    "*/*.*",
    "apps/**",
    "apps/??",
    "apps/team/",
    "infra/*",
];
const FILE_PATTERNS: [&str; 11] = [
    "envs/*/config.yaml",
    "envs/**/config.yaml",
    "envs/**/*.yaml",
    "envs/*.yaml",
    "./envs/prod/*",
    "envs/dev",
    "envs/{dev,prod}/config.yaml",
    "**/*.json",
    "envs/[p]rod/config.yaml",
    "root.yaml",
    "envs/dev/",
];
/// `%` stands for a text.
const EXPRESSIONS: [&str; 30] = [
    "%",
    "% | lower",
    "% | upper | trunc 4",
    "% | trunc -3",
    "% | normalize",
    "% | slugify",
    "% | slugify 6",
    "cat % % | slugify 9 true",
    "% | base",
    "% | ext",
    "trimSuffix (ext %) %",
    r#"% | replace "_" "-""#,
    r#"% | trimPrefix "apps/" | trimSuffix ".yaml""#,
    r#"% | splitList "/" | last"#,
    r#"% | splitList "/" | rest | join "-""#,
    r#"% | splitList "/" | initial | reverse | join "-""#,
    r#"(split "." %)._0"#,
    r#"regexReplaceAll "[^a-z]+" % "-""#,
    r#"regexReplaceAllLiteral "[/.]" % "$1""#,
    r#"regexFind "[a-z]+" %"#,
    "% | sha256sum | trunc 8",
    "% | adler32sum",
    "% | b64enc",
    r#"printf "%s.%d" % (len %)"#,
    r#"% | contains "d" | ternary "yes" "no""#,
    r#"if hasPrefix "a" % }}A{{ else if eq % "prod" }}B{{ else }}C{{ end"#,
    r#"dig "db" "size" % ."#,
    r#"index . "extra" | default %"#,
    r#"coalesce (get . "extra") %"#,
    r#"list % "x" % | uniq | sortAlpha | toJson"#,
];
const SELECTORS: [&str; 5] = [
    "{}",
    "{matchLabels: {env: prod}}",
    "{matchExpressions: [{key: env, operator: In, values: [dev, test]}]}",
    "{matchExpressions: [{key: env, operator: NotIn, values: [dev]}]}",
    "{matchExpressions: [{key: region, operator: Exists}]}",
];

/// With the sets of these seeds, each of which has a folder of its own.
pub fn repository(seeds: &[u64]) -> Repo {
    let repo = Repo::folder();
    let own = seeds.iter().map(|seed| format!("volumes/{seed}"));
    for folder in FOLDERS.into_iter().chain(["apps/team"]).map(String::from).chain(own) {
        repo.write(format!("{folder}/claim.yaml"), claim("data"));
    }
    for object in seeds.iter().map(|seed| application_set(*seed)).chain(secrets()) {
        repo.write(format!("argocd/{}.yaml", name(&object)), format!("{object:#}"));
    }
    for (path, content) in FILES {
        repo.write(path, content);
    }
    repo
}

pub fn secrets() -> [Value; 3] {
    [("east", "prod"), ("west", "dev"), ("Edge_1", "prod")].map(|(name, env)| {
        let host = name.to_lowercase().replace('_', "-");
        let mut secret = json!({
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {
                "name": host,
                "namespace": "argocd",
                "labels": { SECRET_TYPE: "cluster", "env": env },
                "annotations": { "zone": format!("{name}/a") },
            },
            "stringData": { "name": name, "server": format!("https://{host}.example.com") },
        });
        if name == "east" {
            secret["metadata"]["labels"]["region"] = "eu".into();
        }
        secret
    })
}

/// A generator, with the keys that all its sets of parameters have, as the set's syntax writes them.
#[derive(Default)]
struct Generator {
    spec: Value,
    /// Together they tell most sets apart, and are valid in a name.
    names: Vec<String>,
    texts: Vec<String>,
    /// Keys that need not be texts.
    others: Vec<String>,
    folder: Option<String>,
    has_server: bool,
}

struct Maker {
    rng: Rng,
    is_go: bool,
}

pub fn application_set(seed: u64) -> Value {
    let mut rng = Rng::with_seed(seed);
    let mut maker = Maker { is_go: rng.u8(..3) > 0, rng };
    let generator = maker.generator(2);
    let Generator { spec, names, folder, has_server, .. } = &generator;
    let name = format!("set{seed:04}-{}", names.iter().map(|it| action(it)).join("-"));
    let probes = (0..3).map(|_| maker.probe(&generator)).join("|");
    let server = if *has_server {
        action(&maker.key("server"))
    } else {
        "https://kubernetes.default.svc".into()
    };
    let mut spec = json!({
        "goTemplate": maker.is_go,
        "generators": [spec],
        "template": {
            "metadata": { "name": name },
            "spec": {
                "project": "default",
                "source": {
                    "repoURL": ORIGIN,
                    "targetRevision": "HEAD",
                    "path": folder.as_deref().map_or(format!("volumes/{seed}"), action),
                },
                // The controller takes any text for a namespace.
                "destination": { "server": server, "namespace": format!("{name}|{probes}") },
            },
        },
    });
    maker.add_options(&mut spec, &generator);
    json!({
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "ApplicationSet",
        "metadata": { "name": format!("set{seed:04}"), "namespace": "argocd" },
        "spec": spec,
    })
}

fn action(expression: &str) -> String {
    format!("{{{{ {expression} }}}}")
}

fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

impl Maker {
    fn one_in(&mut self, count: u8) -> bool {
        self.rng.u8(..count) == 0
    }

    fn pick<T: Clone>(&mut self, all: &[T]) -> T {
        all[self.rng.usize(..all.len())].clone()
    }

    fn key(&self, key: &str) -> String {
        if self.is_go { format!(".{key}") } else { key.to_owned() }
    }

    fn keys(&self, keys: &[&str]) -> Vec<String> {
        keys.iter().map(|it| self.key(it)).collect()
    }

    fn probe(&mut self, generator: &Generator) -> String {
        if !generator.others.is_empty() && self.one_in(4) {
            return action(&self.pick(&generator.others));
        }
        let expression = if self.is_go { self.pick(&EXPRESSIONS) } else { "%" };
        // The verbs of `printf` stay.
        let filled =
            expression.replace("%s.%d", "VERBS").replace('%', &self.pick(&generator.texts));
        action(&filled.replace("VERBS", "%s.%d"))
    }

    fn add_options(&mut self, spec: &mut Value, generator: &Generator) {
        if self.is_go && self.one_in(2) {
            spec["goTemplateOptions"] = json!(["missingkey=error"]);
            if self.one_in(10) {
                spec["template"]["spec"]["source"]["targetRevision"] =
                    action(".extra | and false | or \"HEAD\"").into();
            }
        }
        if self.one_in(3) {
            spec["syncPolicy"] = json!({ "preserveResourcesOnDeletion": true });
        }
        if self.one_in(3) {
            spec["template"]["spec"]["syncPolicy"] = json!({ "automated": { "prune": true } });
        }
        if self.one_in(6) {
            spec["template"]["metadata"]["finalizers"] = json!([self
                .pick(&["example.com/own", "resources-finalizer.argocd.argoproj.io/background"])]);
        }
        if self.is_go && self.one_in(3) {
            let patch = self.pick(&[
                "spec: {syncPolicy: {automated: {prune: true}}}",
                "spec: {syncPolicy: null}",
                "metadata: {finalizers: [example.com/more]}",
                "metadata: {finalizers: null}",
                "metadata: {finalizers: []}",
            ]);
            let condition = action(&format!("if contains \"d\" {}", self.pick(&generator.texts)));
            spec["templatePatch"] = format!("{condition}\n{patch}\n{{{{ end }}}}\n").into();
        }
        if self.one_in(8) {
            let source = json!({ "repoURL": "", "targetRevision": "", "path": "apps/db" });
            let own = json!({ "metadata": {}, "spec": { "project": "", "destination": {}, "source": source } });
            let kinds = spec["generators"][0].as_object_mut().unwrap();
            kinds.values_mut().next().unwrap()["template"] = own;
        }
    }

    fn generator(&mut self, depth: u8) -> Generator {
        match self.rng.u8(..if depth == 0 { 4 } else { 7 }) {
            0 => self.list("app"),
            1 => self.clusters(),
            2 => self.folders(),
            3 => self.files(None),
            4 | 5 => self.matrix(depth - 1),
            _ => self.merge(),
        }
    }

    fn list(&mut self, key: &str) -> Generator {
        // In a matrix, the controller panics on merging such `values` with those of a generator.
        let nested = if self.is_go { "more" } else { "values" };
        let elements = [("db", "prod"), ("web", "dev"), ("cache", "prod")]
            .into_iter()
            .take(self.rng.usize(1..=3));
        let mut elements = elements.map(|(name, stage)| json!({ key: name, "stage": stage, nested: { "kind": format!("A_{name}") } })).collect_vec();
        if self.one_in(8) {
            elements[0]["count"] = 2.into();
        }
        if self.one_in(4) {
            elements[0]["extra"] = "listed".into();
        }
        let mut spec = json!({ "list": { "elements": elements } });
        if self.is_go && self.one_in(4) {
            spec["list"] = json!({ "elements": [], "elementsYaml": json!(elements).to_string() });
        }
        if self.one_in(4) {
            spec["selector"] = json!({ "matchLabels": self.pick(&[json!({ "stage": "prod" }), json!({ format!("{nested}.kind"): "A_db" })]) });
        }
        Generator {
            spec,
            names: self.keys(&[key]),
            texts: self.keys(&[key, "stage"]),
            ..Generator::default()
        }
    }

    fn clusters(&mut self) -> Generator {
        let selector = self.pick(&SELECTORS);
        let mut spec = json!({ "clusters": { "selector": yaml(selector) } });
        let mut texts = self.keys(&["name", "nameNormalized", "server"]);
        // Argo CD's own cluster has no Secret, and so no labels.
        if selector != "{}" {
            texts.extend(self.keys(&["metadata.labels.env", "metadata.annotations.zone"]));
        }
        if self.one_in(3) {
            spec["clusters"]["values"] =
                json!({ "given": format!("of/{}", action(&self.key("name"))) });
            texts.push(self.key("values.given"));
        }
        Generator {
            spec,
            names: self.keys(&["nameNormalized"]),
            texts,
            has_server: true,
            ..Generator::default()
        }
    }

    /// The generator, and the key beneath which it has its path.
    fn git(&mut self, kind: &str, patterns: &[&str], excluded: &[&str]) -> (Value, &'static str) {
        let mut all =
            (0..self.rng.u8(1..=2)).map(|_| json!({ "path": self.pick(patterns) })).collect_vec();
        if self.one_in(3) {
            all.insert(
                self.rng.usize(..=all.len()),
                json!({ "path": self.pick(excluded), "exclude": true }),
            );
        }
        let mut git = json!({ "repoURL": ORIGIN, "revision": "HEAD", kind: all });
        if self.one_in(3) {
            git["pathParamPrefix"] = "own".into();
            return (git, "own.path");
        }
        (git, "path")
    }

    fn path_keys(&self, path: &str) -> [String; 3] {
        let (whole, first) = match self.is_go {
            true => (format!(".{path}.path"), format!("(index .{path}.segments 0)")),
            false => (path.to_owned(), format!("{path}[0]")),
        };
        [whole, first, self.key(&format!("{path}.basename"))]
    }

    fn folders(&mut self) -> Generator {
        let (mut git, path) =
            self.git("directories", &FOLDER_PATTERNS, &["apps/_*", "apps/team", "*/db"]);
        if self.one_in(10) {
            git["files"] = json!([{ "path": "root.yaml" }]);
        }
        let texts = Vec::from(self.path_keys(path));
        let names = self.keys(&[&format!("{path}.basenameNormalized")]);
        Generator {
            spec: json!({ "git": git }),
            names,
            folder: Some(texts[0].clone()),
            texts,
            ..Generator::default()
        }
    }

    /// `pattern` may use what the first generator of a matrix gives.
    fn files(&mut self, pattern: Option<&str>) -> Generator {
        let patterns = pattern.map_or(FILE_PATTERNS.to_vec(), |it| vec![it]);
        let (mut git, path) =
            self.git("files", &patterns, &["envs/dev/*", "**/eu/*", "envs/top.yaml"]);
        let mut texts = self.keys(&[
            "tier",
            "db.size",
            &format!("{path}.filename"),
            &format!("{path}.filenameNormalized"),
        ]);
        texts.extend(self.path_keys(path));
        if self.one_in(3) {
            git["values"] = json!({ "read": format!("of/{}", action(&self.key("tier"))) });
            texts.push(self.key("values.read"));
        }
        Generator {
            spec: json!({ "git": git }),
            names: self.keys(&["id"]),
            texts,
            others: self.keys(&["db.count"]),
            ..Generator::default()
        }
    }

    fn matrix(&mut self, depth: u8) -> Generator {
        let [first, second] = match self.one_in(4) {
            true => {
                let pattern = format!("envs/{}/config.yaml", action(&self.key("stage")));
                [self.list("app"), self.files(Some(&pattern))]
            }
            false => [
                self.generator(depth),
                if self.one_in(4) { self.list("part") } else { self.generator(0) },
            ],
        };
        let both = |keys: fn(&Generator) -> &Vec<String>| {
            keys(&first).iter().chain(keys(&second)).unique().cloned().collect()
        };
        // Of two paths under one key the first wins, and may be that of a file.
        let hides_folder = |folder: &String| first.folder.is_none() && first.texts.contains(folder);
        Generator {
            spec: json!({ "matrix": { "generators": [first.spec, second.spec] } }),
            names: both(|it| &it.names),
            texts: both(|it| &it.texts),
            others: both(|it| &it.others),
            folder: first.folder.clone().or(second.folder.clone().filter(|it| !hides_folder(it))),
            has_server: first.has_server || second.has_server,
        }
    }

    fn merge(&mut self) -> Generator {
        let (base, key, matching, changed) = match self.rng.u8(..3) {
            0 => (self.list("app"), "app", ["db", "web"], "stage"),
            1 => (self.clusters(), "nameNormalized", ["east", "west"], "name"),
            _ => (self.files(None), "id", ["a", "e"], "tier"),
        };
        let mut generators = vec![base.spec.clone()];
        for _ in 0..self.pick(&[0, 1, 1, 1, 1, 2, 2, 2]) {
            let value = self.pick(&["Other_1", "d", ""]);
            let elements = [self.pick(&matching), self.pick(&["none", "other", matching[0]])]
                .map(|it| json!({ key: it, changed: value }));
            generators.push(json!({ "list": { "elements": elements } }));
        }
        Generator {
            spec: json!({ "merge": { "mergeKeys": [key], "generators": generators } }),
            ..base
        }
    }
}
