//! How often the renderers run, and what is kept of their output.

use std::fs;

use crate::support::manifests::{application, config_map, sized};
use crate::support::{Repo, Run, command, files, program, write_chart};

const ENVIRONMENTS: [&str; 3] = ["dev", "stage", "prod"];
const PASSWORD: &str = "correct-horse";

/// A chart of Applications, with a Helm that writes down each render.
struct Setup {
    repo: Repo,
    outside: Repo,
}

impl Setup {
    fn new() -> Self {
        let repo = Repo::deployed(&[]);
        for chart in ["root", "db"] {
            let metadata = format!("apiVersion: v2\nname: {chart}\nversion: 1.0.0\n");
            repo.write(format!("{chart}/Chart.yaml"), metadata);
        }
        let values = "helm: {valueFiles: ['values-{{ .Values.name }}.yaml']}";
        let owner = application("'db-{{ .Values.name }}'", "db", values)
            .replace("kubernetes.default.svc", "{{ .Values.name }}.test");
        repo.write(
            "root/templates/db.yaml",
            format!("{{{{ if .Values.name }}}}\n{owner}{{{{ end }}}}"),
        );
        repo.write("db/templates/db.yaml", sized("{{ .Values.size }}"));
        repo.write("db/values.yaml", "size: 1Gi\n");
        for name in ENVIRONMENTS {
            repo.write(format!("root/values-{name}.yaml"), format!("name: {name}\n"));
            repo.write(format!("db/values-{name}.yaml"), "size: 10Gi\n");
        }
        repo.commit();
        let setup = Self { repo, outside: Repo::folder() };
        setup.outside.write("version", "1");
        let (folder, helm) = (setup.outside.path().display(), program("helm"));
        setup.outside.script(
            "helm",
            &format!(
                "[ \"$1\" = version ] && exec cat '{folder}/version'\n\
                 echo \"$*\" >>'{folder}/renders'\nexec '{}' \"$@\"",
                helm.display()
            ),
        );
        setup
    }

    fn grow(&self, size: &str) -> &Self {
        self.repo.write("db/values-prod.yaml", format!("size: {size}\n"));
        self
    }

    fn check(&self, args: &[&str]) -> Run {
        let [cache, helm] = ["cache", "helm"].map(|it| self.outside.path().join(it));
        let env = [("VCTLINT_CACHE_DIR", cache.to_str().unwrap())];
        self.repo.check_with(&env, &[&["--helm", helm.to_str().unwrap()], args].concat())
    }

    /// How many renders a check takes that finds the refusal in production.
    fn renders(&self, args: &[&str]) -> usize {
        self.outside.write("renders", "");
        assert_eq!(self.check(args).findings(), ["error update-rejected"]);
        self.outside.read("renders").lines().count()
    }

    fn entries(&self) -> Vec<std::path::PathBuf> {
        files(&self.outside.path().join("cache")).into_iter().map(|(_, file)| file).collect()
    }

    fn has_stored(&self, text: &str) -> bool {
        let holds = |file| String::from_utf8_lossy(&fs::read(file).unwrap()).contains(text);
        self.entries().into_iter().any(holds)
    }
}

/// One for each environment, and one with the default values.
const PARENTS: usize = ENVIRONMENTS.len() + 1;

#[test]
fn an_edit_costs_its_own_renders_once_the_parents_are_stored() {
    let setup = Setup::new();
    assert_eq!(setup.grow("20Gi").renders(&[]), PARENTS + 2);
    assert_eq!(setup.renders(&[]), 0);
    assert_eq!(setup.grow("30Gi").renders(&[]), 1);
    assert_eq!(setup.renders(&["--no-render-cache"]), PARENTS + 2);
}

#[test]
fn the_values_of_one_environment_are_no_input_to_the_others() {
    let setup = Setup::new();
    setup.grow("20Gi").renders(&[]);
    setup.repo.write("root/values-dev.yaml", "name: dev\nnote: edited\n");
    assert_eq!(setup.renders(&[]), 1);
}

#[test]
fn a_template_that_reads_files_gets_those_of_the_other_environments() {
    let setup = Setup::new();
    let size = r#"{{ (.Files.Get "values-dev.yaml" | fromYaml).size }}"#;
    setup.repo.write("db/templates/db.yaml", sized(size)).commit();
    setup.repo.write("db/values-prod.yaml", "unread: true\n");
    setup.check(&[]).assert_silent();
    setup.repo.write("db/values-dev.yaml", "size: 20Gi\n");
    assert_eq!(setup.check(&[]).findings(), ["error update-rejected"; ENVIRONMENTS.len()]);
}

#[test]
fn a_template_that_reads_files_elsewhere_costs_no_more() {
    let setup = Setup::new();
    setup.repo.write("db/templates/NOTES.txt", r#"{{ .Files.Get "files/notes.txt" }}"#).commit();
    assert_eq!(setup.grow("20Gi").renders(&[]), PARENTS + 2);
}

#[test]
fn another_version_behind_a_shim_renders_again() {
    let setup = Setup::new();
    setup.grow("20Gi").renders(&[]);
    setup.outside.write("version", "2");
    assert_eq!(setup.renders(&[]), PARENTS + 2);
}

#[test]
fn a_damaged_entry_is_a_miss_and_is_replaced() {
    let setup = Setup::new();
    setup.grow("20Gi").renders(&[]);
    let damages: [fn(Vec<u8>) -> Vec<u8>; 4] = [
        |entry| [&entry[..], b" "].concat(),
        |entry| entry[..entry.len() / 2].to_vec(),
        |entry| [&entry[..100], &[!entry[100]], &entry[101..]].concat(),
        |_| vec![0xFF, 0],
    ];
    for damage in damages {
        for file in setup.entries() {
            fs::write(&file, damage(fs::read(&file).unwrap())).unwrap();
        }
        assert_eq!([setup.renders(&[]), setup.renders(&[])], [PARENTS + 2, 0]);
    }
}

#[test]
fn a_failure_of_a_chart_is_stored_whatever_it_says() {
    for message in ["no size", "set a limit, or it runs out of memory"] {
        let setup = Setup::new();
        setup.repo.write("db/templates/db.yaml", format!("{{{{ fail \"{message}\" }}}}"));
        let first = setup.check(&[]);
        assert!(first.status == 2 && first.stdout.contains(message), "{first:#?}");
        setup.outside.write("renders", "");
        assert_eq!(setup.check(&[]).stdout, first.stdout);
        assert_eq!(setup.outside.read("renders"), "", "{message}");
    }
}

#[test]
fn a_failure_of_a_chart_in_a_base_is_stored() {
    let setup = Setup::new();
    setup.outside.write("version", "v4.2.0");
    let charts = "helmCharts: [{name: db, releaseName: db}]\n";
    write_chart(&setup.repo, "base/charts/db", "1.0.0", "1Gi");
    setup.repo.write("base/kustomization.yaml", charts);
    setup.repo.write("root/templates/prod.yaml", application("prod", "prod", ""));
    setup.repo.write("prod/kustomization.yaml", "resources: [../base]\n").commit();
    setup.repo.write("base/charts/db/templates/check.yaml", r#"{{ fail "no size" }}"#);
    let first = setup.check(&[]);
    assert!(first.status == 2 && first.stdout.contains("no size"), "{first:#?}");
    setup.outside.write("renders", "");
    assert_eq!(setup.check(&[]).stdout, first.stdout);
    assert_eq!(setup.outside.read("renders"), "");
}

#[test]
fn a_helm_that_fails_under_kustomize_is_no_pass_and_is_asked_again() {
    let faults = [
        ("template", "kill -TERM $$"),
        ("template", "echo 'Error: too many open files' >&2 && exit 1"),
        ("template", "echo 'Error: no such version' >&2 && exit 126"),
        ("version", "echo 'Error: unknown flag' >&2 && exit 1"),
        ("version", "exec echo v9.0.0"),
    ];
    for (command, fault) in faults {
        let (repo, outside) = (Repo::new(), Repo::folder());
        write_chart(&repo, "app/charts/db", "1.0.0", "1Gi");
        let charts = "helmCharts: [{name: db, releaseName: db, valuesInline: {size: 10Gi}}]\n";
        repo.write("app/kustomization.yaml", charts).commit();
        repo.edit("app/kustomization.yaml", "10Gi", "20Gi");
        let (folder, real) = (outside.path().display(), program("helm"));
        let fail = format!("[ \"$1\" = {command} ] && [ -e '{folder}/down' ] && {fault}");
        let helm = outside.script("helm", &format!("{fail}\nexec '{}' \"$@\"", real.display()));
        let cache = format!("{folder}/cache");
        let check = || repo.check_with(&[("VCTLINT_CACHE_DIR", &cache)], &["--helm", &helm]);
        outside.write("down", "");
        assert_eq!(check().status, 2, "{fault}");
        outside.remove("down");
        assert_eq!(check().findings(), ["error update-rejected"], "{fault}");
    }
}

#[test]
fn a_failure_of_a_wrapper_does_not_outlast_its_cause() {
    let setup = Setup::new();
    let (folder, helm) = (setup.outside.path().display(), program("helm"));
    let fail =
        format!("[ \"$1\" = template ] && [ -e '{folder}/down' ] && echo busy >&2 && exit 1");
    setup.outside.script("helm", &format!("{fail}\nexec '{}' \"$@\"", helm.display()));
    setup.outside.write("down", "");
    assert!(setup.grow("20Gi").check(&[]).stdout.contains("busy"));
    setup.outside.remove("down");
    assert_eq!(setup.check(&[]).findings(), ["error update-rejected"]);
}

#[test]
fn a_chart_with_a_packaged_dependency_is_stored_unless_that_may_vary() {
    for (label, later_renders) in [("fixed", 0), ("{{ randAlpha 8 }}", 4)] {
        let (setup, source) = (Setup::new(), Repo::folder());
        source.write("Chart.yaml", "apiVersion: v2\nname: extra\nversion: 1.0.0\n");
        source.write("templates/map.yaml", format!("{}data: {{a: {label}}}", config_map("a")));
        // Helm would ask the network for this, and the port takes no connection.
        source.write("values.schema.json", r#"{"$ref": "http://127.0.0.1:1/schema.json"}"#);
        let charts = setup.repo.path().join("db/charts");
        let packaged =
            Run::of(command("helm", source.path()).args(["package", ".", "-d"]).arg(charts));
        assert_eq!(packaged.status, 0, "{packaged:#?}");
        setup.repo.commit();
        setup.grow("20Gi").renders(&[]);
        assert_eq!(setup.renders(&[]).min(4), later_renders, "{label}");
    }
}

#[test]
fn a_cache_that_is_off_or_cannot_be_written_changes_no_verdict() {
    let setup = Setup::new();
    setup.grow("20Gi").renders(&["--no-render-cache"]);
    assert!(setup.entries().is_empty());
    setup.outside.write("cache", "a file");
    assert_eq!(setup.renders(&[]), PARENTS + 2);
}

#[test]
fn runs_share_the_cache_at_the_same_time() {
    let setup = Setup::new();
    let alone = setup.grow("20Gi").check(&["--no-render-cache"]);
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(setup.check(&[]).stdout, alone.stdout));
        }
    });
    assert_eq!((setup.entries().len(), setup.renders(&[])), (PARENTS + 2, 0));
}

#[test]
fn no_value_of_a_secret_is_stored() {
    let secret = "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\n";
    for values in [
        "stringData: {key: {{ .Values.password }}}",
        "data: {key: {{ .Values.password | b64enc }}}",
        "stringData: {key: 'db://{{ .Values.password }}'}",
    ] {
        let setup = Setup::new();
        setup.repo.write("db/values.yaml", format!("password: {PASSWORD}\n"));
        setup.repo.write("db/templates/secret.yaml", format!("{secret}{values}\n")).commit();
        setup.grow("20Gi").renders(&[]);
        assert!(!setup.has_stored(PASSWORD) && !setup.has_stored("Y29ycmVjdC1ob3Jz"), "{values}");
        assert_eq!(setup.renders(&[]), 0, "{values}");
    }
}

#[test]
fn nothing_is_stored_of_a_render_that_may_vary() {
    let map = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: marker}\n";
    for (value, is_stored) in [
        ("randAlpha 8", false),
        (r#"now | date "2006""#, false),
        (r#"now.Format "2006""#, false),
        (r#"tpl (.Files.Get "tests/random.txt") ."#, false),
        (r#"tpl (.Files.Get "files/fixed.txt") ."#, true),
        ("keys .Values | toString", false),
        ("keys .Values | sortAlpha | toString", true),
    ] {
        let setup = Setup::new();
        let template = format!("{map}data:\n  key: {{{{ {value} | quote }}}}\n");
        setup
            .repo
            .write("db/tests/random.txt", "{{ randAlpha 8 }}")
            .write("db/files/fixed.txt", "a");
        setup.repo.write("db/templates/map.yaml", template).commit();
        setup.grow("20Gi").renders(&[]);
        assert_eq!(setup.renders(&[]) == 0, is_stored, "{value}");
    }
}
