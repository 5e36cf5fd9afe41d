//! Composes layouts from a seed and plants one harmful edit in each. Whatever the layout, the edit
//! must get a verdict, or the warning that it was not judged, and no shortcut may change that.

use fastrand::Rng;

use crate::support::manifests::*;
use crate::support::{ORIGIN, Repo, Run, claim, statefulset, write_chart};

const LAYOUTS: u64 = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Renderer {
    Plain,
    Kustomize,
    Overlay,
    Chart,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Deployer {
    Application,
    ListSet,
    ClusterSet,
    PinnedApplication,
    Flux,
}

/// Where a deployer's file lies.
#[derive(Clone, Copy, Debug)]
enum Place {
    OwnFolder,
    Listed,
    Unlisted,
    BesideItsSource,
    InChart,
}

#[derive(Clone, Copy, Debug)]
enum Spelling {
    Plain,
    QuotedKind,
    EscapedJson,
}

#[derive(Debug)]
struct Layout {
    renderer: Renderer,
    is_linked: bool,
    /// From the one that deploys the workload outwards.
    deployers: Vec<(Deployer, Place, Spelling)>,
    /// Whether the innermost folder of deployers deploys the outermost.
    is_loop: bool,
}

impl Layout {
    fn new(rng: &mut Rng) -> Self {
        use {Deployer::*, Place::*, Renderer::*};
        let deployers = (0..rng.usize(0..=3)).map(|_| {
            (
                rng.choice([
                    Application,
                    Application,
                    Flux,
                    Flux,
                    ListSet,
                    ClusterSet,
                    PinnedApplication,
                ])
                .unwrap(),
                rng.choice([OwnFolder, Listed, Unlisted, BesideItsSource, InChart]).unwrap(),
                rng.choice([Spelling::Plain, Spelling::QuotedKind, Spelling::EscapedJson]).unwrap(),
            )
        });
        Self {
            deployers: deployers.collect(),
            renderer: rng.choice([Plain, Kustomize, Overlay, Chart]).unwrap(),
            is_linked: rng.u8(0..4) == 0,
            is_loop: rng.u8(0..3) == 0,
        }
    }

    /// Returns the file that holds the size.
    fn write(&self, repo: &Repo) -> &'static str {
        let sized = self.write_workload(repo);
        let (mut source, mut is_chart) = ("db".to_owned(), self.renderer == Renderer::Chart);
        if self.is_linked {
            repo.link("linked", "db");
            source = "linked".to_owned();
        }
        let mut innermost = None;
        for (level, (deployer, place, spelling)) in self.deployers.iter().enumerate() {
            let name = format!("level{level}");
            let text = spelled(&deployer.text(&name, &source, is_chart), *spelling);
            let folder = if level == 0 && self.is_linked { "db" } else { &source };
            let file = place.write(repo, &name, folder, &text);
            innermost.get_or_insert(file);
            if !matches!(place, Place::BesideItsSource) {
                (source, is_chart) = (name, matches!(place, Place::InChart));
            }
        }
        if let Some(file) = innermost.filter(|_| self.is_loop) {
            repo.write(
                &file,
                format!("{}\n---\n{}", repo.read(&file), application("loop", &source, "")),
            );
        }
        sized
    }

    fn write_workload(&self, repo: &Repo) -> &'static str {
        let file = match self.renderer {
            Renderer::Chart => {
                write_chart(repo, "db", "1.0.0", "100Gi");
                return "db/values.yaml";
            }
            Renderer::Plain => "db/db.yaml",
            Renderer::Kustomize => {
                repo.write("db/kustomization.yaml", "resources: [db.yaml]\n");
                "db/db.yaml"
            }
            Renderer::Overlay => {
                repo.write("db/kustomization.yaml", "resources: [../base]\n");
                repo.write("base/kustomization.yaml", "resources: [db.yaml]\n");
                "base/db.yaml"
            }
        };
        repo.write(file, statefulset());
        file
    }
}

impl Deployer {
    fn text(self, name: &str, path: &str, is_chart: bool) -> String {
        match self {
            Self::Application => application(name, path, ""),
            Self::PinnedApplication => application(name, path, "").replace("HEAD", "v1.0.0"),
            Self::ListSet => application_set(
                name,
                &format!("{{list: {{elements: [{{at: {path}}}]}}}}"),
                "{{at}}",
            ),
            Self::ClusterSet => application_set(name, "{clusters: {}}", path),
            Self::Flux if is_chart => helm_release(name, path),
            Self::Flux => flux_kustomization(name, path),
        }
    }
}

impl Place {
    /// Returns the file.
    fn write(self, repo: &Repo, name: &str, source: &str, text: &str) -> String {
        let file = match self {
            Self::BesideItsSource => format!("{source}/{name}.yaml"),
            Self::InChart => format!("{name}/templates/deployer.yaml"),
            _ => format!("{name}/deployer.yaml"),
        };
        let list = |listed| {
            repo.write(format!("{name}/kustomization.yaml"), format!("resources: [{listed}]\n"))
        };
        let text = match self {
            Self::InChart => {
                repo.write(
                    format!("{name}/Chart.yaml"),
                    "apiVersion: v2\nname: apps\nversion: 1.0.0\n",
                );
                text.replace("{{at}}", "{{`{{at}}`}}")
            }
            _ => text.to_owned(),
        };
        match self {
            Self::Listed => _ = list("deployer.yaml"),
            Self::Unlisted => {
                _ = list("other.yaml").write(format!("{name}/other.yaml"), config_map(name))
            }
            _ => {}
        }
        repo.write(&file, text);
        file
    }
}

fn spelled(text: &str, spelling: Spelling) -> String {
    match spelling {
        Spelling::Plain => text.to_owned(),
        Spelling::QuotedKind => text.replacen("\nkind: ", "\n'kind':   ", 1),
        Spelling::EscapedJson => crate::support::documents(text)[0].to_string().replace('/', "\\/"),
    }
}

#[test]
fn a_planted_edit_is_never_passed_in_silence() {
    let seeds = crate::support::seeds("VCTLINT_LAYOUTS", LAYOUTS);
    let count = seeds.end - seeds.start;
    let mut judged = 0;
    for seed in seeds {
        let (layout, repo) = (Layout::new(&mut Rng::with_seed(seed)), Repo::new());
        repo.git(&["remote", "add", "origin", ORIGIN]);
        let file = layout.write(&repo);
        let run = repo.commit().edit(file, "100Gi", "50Gi").check(&[]);
        let has = |finding: &str| run.findings().iter().any(|it| it == finding);
        let may_wait = layout.deployers.iter().any(|(deployer, place, _)| {
            *deployer == Deployer::PinnedApplication
                || matches!(place, Place::Unlisted | Place::BesideItsSource)
        });
        let is_judged =
            has("error update-rejected") || (may_wait && has("warning update-rejected"));
        assert_same_without_shortcuts(&repo, &run, seed);
        assert!(
            is_judged || has("warning storage-change-unchecked"),
            "seed {seed}: {layout:?}\n{}",
            run.stdout
        );
        judged += u64::from(is_judged);
    }
    // The warning is the net beneath discovery, and must not stand in for it.
    assert!(judged * 10 >= count * 9, "only {judged} of {count} got a verdict");
}

fn assert_same_without_shortcuts(repo: &Repo, run: &Run, seed: u64) {
    let thorough = repo.check_with(&[("VCTLINT_NO_SHORTCUTS", "1")], &[]);
    let verdicts = |run: &Run| {
        let findings = run.list("findings");
        Vec::from_iter(
            findings
                .iter()
                .map(|it| format!("{} {} in {}", it["severity"], it["rule"], it["deployment"])),
        )
    };
    assert_eq!(verdicts(&thorough), verdicts(run), "seed {seed}");
}

#[test]
fn a_planted_removal_is_never_passed_in_silence() {
    for seed in crate::support::seeds("VCTLINT_LAYOUTS", LAYOUTS / 4) {
        let (layout, repo) =
            (Layout::new(&mut Rng::with_seed(seed)), Repo::deployed(&[("a.md", "")]));
        let file = layout.write(&repo).replace("values.yaml", "templates/db.yaml");
        let run = repo.commit().write(file, config_map("left")).check(&[]);
        assert!(!run.findings().is_empty(), "seed {seed}: {layout:?}\n{}", run.stdout);
        assert_same_without_shortcuts(&repo, &run, seed);
    }
}

/// Writes a deployer whose PVC goes to the namespace `orders`, which none of its files spells.
fn write_computed_namespace(repo: &Repo, rng: &mut Rng) {
    let with_namespace =
        |namespace: &str| claim("files").replace("spec:", &format!("  {namespace}\nspec:"));
    match rng.u8(0..4) {
        0 => {
            let set = application_set(
                "apps",
                "{git: {repoURL: ORIGIN, directories: [{path: 'apps/*'}]}}",
                "{{path}}",
            );
            repo.write(
                "root/apps.yaml",
                set.replace("ORIGIN", ORIGIN)
                    .replace("namespace: shop", "namespace: '{{path.basename}}'"),
            );
            repo.write("apps/orders/pvc.yaml", with_namespace("labels: {}"));
        }
        1 => {
            let variables = "  postBuild: {substitute: {HEAD: ord, TAIL: ers}}\n";
            repo.write("root/apps.yaml", flux_kustomization("apps", "apps") + variables);
            repo.write("apps/pvc.yaml", with_namespace("namespace: '${HEAD}${TAIL}'"));
        }
        2 => {
            repo.write("root/apps.yaml", application("apps", "apps", ""));
            repo.write("apps/Chart.yaml", "apiVersion: v2\nname: apps\nversion: 1.0.0\n");
            repo.write("apps/values.yaml", "head: ord\ntail: ers\n");
            repo.write(
                "apps/templates/pvc.yaml",
                with_namespace("namespace: '{{ .Values.head }}{{ .Values.tail }}'"),
            );
        }
        _ => {
            repo.write(
                "root/apps.yaml",
                helm_release("apps", "apps") + "  values: {word: ORDERS}\n",
            );
            repo.write("apps/Chart.yaml", "apiVersion: v2\nname: apps\nversion: 1.0.0\n");
            repo.write(
                "apps/templates/pvc.yaml",
                with_namespace("namespace: '{{ lower .Values.word }}'"),
            );
        }
    }
}

#[test]
fn a_pruned_namespace_takes_a_claim_whose_namespace_is_computed() {
    for seed in crate::support::seeds("VCTLINT_LAYOUTS", LAYOUTS / 8) {
        let (mut rng, repo) = (Rng::with_seed(seed), Repo::deployed(&[("a.md", "")]));
        write_computed_namespace(&repo, &mut rng);
        let is_flux = repo.read("root/apps.yaml").contains("fluxcd.io");
        let deployer = |name| {
            if is_flux { flux_kustomization(name, name) } else { application(name, name, "") }
        };
        repo.write("root/root.yaml", deployer("root"))
            .write("root/spaces.yaml", deployer("spaces"));
        repo.write("spaces/notes.yaml", config_map("notes"));
        repo.write(
            "spaces/orders.yaml",
            "apiVersion: v1\nkind: Namespace\nmetadata: {name: orders}\n",
        );
        let run = repo.commit().remove("spaces/orders.yaml").check(&[]);
        assert_eq!(run.findings(), ["error claims-deleted"], "seed {seed}\n{}", run.stdout);
        assert_same_without_shortcuts(&repo, &run, seed);
    }
}

#[test]
fn a_value_is_followed_into_another_deployment() {
    for seed in crate::support::seeds("VCTLINT_LAYOUTS", LAYOUTS / 8) {
        let (mut rng, repo) = (Rng::with_seed(seed), Repo::deployed(&[("a.md", "")]));
        // The names decide which of the two is planned first.
        let giver = rng.choice(["a-settings", "z-settings"]).unwrap();
        let generator = |source: &str| {
            format!(
                "configMapGenerator: [{{name: sizes, namespace: flux-system, {source}, options: {{disableNameSuffixHash: true}}}}]\n"
            )
        };
        let (file, text) = match rng.u8(0..3) {
            0 => {
                repo.write(format!("{giver}/kustomization.yaml"), generator("envs: [sizes.env]"));
                ("sizes.env", "SIZE=100Gi\n".to_owned())
            }
            1 => ("kustomization.yaml", generator("literals: [SIZE=100Gi]")),
            _ => (
                "sizes.yaml",
                config_map("sizes").replace("shop", "flux-system") + "data: {SIZE: 100Gi}\n",
            ),
        };
        let file = format!("{giver}/{file}");
        let variables = "  postBuild: {substituteFrom: [{kind: ConfigMap, name: sizes}]}\n";
        let taker = rng.choice(["root", "nested"]).unwrap();
        repo.write(&file, text).write("db/db.yaml", sized("'${SIZE}'"));
        repo.write(format!("{taker}/db.yaml"), flux_kustomization("db", "db") + variables);
        repo.write("nested/notes.yaml", config_map("notes"));
        for name in ["root", "nested", giver] {
            repo.write(format!("root/{name}.yaml"), flux_kustomization(name, name));
        }
        let run = repo.commit().edit(&file, "100Gi", "50Gi").check(&[]);
        assert!(
            run.findings().contains(&"error update-rejected".to_owned()),
            "seed {seed}\n{}",
            run.stdout
        );
        assert_same_without_shortcuts(&repo, &run, seed);
    }
}
