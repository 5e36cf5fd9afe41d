//! Users' own profiles, on the example of docs/profiles.md.

use crate::docs::blocks;
use crate::support::{Repo, project, text};

const PAGE: &str = "docs/profiles.md";
const PROFILE: &str = "vctlint/broker.toml";

fn example() -> Repo {
    let toml = blocks(PAGE, "toml");
    Repo::with(&[
        ("broker.yaml", &blocks(PAGE, "yaml")[0]),
        (PROFILE, &toml[0]),
        ("vctlint.toml", &toml[1]),
    ])
}

#[test]
fn the_walk_through_gives_what_it_says() {
    let repo = example();
    let finding = repo
        .edit("broker.yaml", "10Gi", "5Gi")
        .check(&["--target", "broker-operator=2.0"])
        .list("findings")
        .remove(0);
    assert!(text(&finding["message"]).starts_with(blocks(PAGE, "text")[0].trim()));
    assert_eq!(
        (text(&finding["help"]), text(&finding["claims"][2])),
        ("Add a pool with the new disk, and drain hot.", "data-orders-hot-2")
    );
    assert_eq!(
        (text(&finding["changes"][0]["field"]), &finding["location"]["line"]),
        ("spec.pools[hot].disk.size", &10.into())
    );

    let unknown = repo.remove("vctlint.toml").check(&[]).list("unchecked").remove(0);
    assert!(
        text(&unknown["reason"]).contains("spec.pools[hot].disk.size")
            && text(&unknown["help"]).contains(PAGE)
    );
}

#[test]
fn the_example_covers_growth_scale_down_and_removal() {
    for (old, new, expected) in [
        ("10Gi", "20Gi", "note claims-resized"),
        ("replicas: 3", "replicas: 1", "warning scaled-down"),
        ("name: hot", "name: warm", "error claims-orphaned"),
    ] {
        assert_eq!(example().edit("broker.yaml", old, new).check(&[]).findings(), [expected]);
    }
    let repo = example();
    repo.edit("broker.yaml", "spec:\n", "spec:\n  deleteData: true\n").commit();
    assert_eq!(repo.remove("broker.yaml").check(&[]).findings(), ["error claims-deleted"]);
}

#[test]
fn a_slip_in_a_path_is_no_pass() {
    for (old, new) in [(r#"".size""#, r#""size""#), (".disk", ".disc"), ("spec.pools", "spec.pool")]
    {
        let repo = example();
        repo.edit(PROFILE, old, new).commit();
        let run = repo.edit("broker.yaml", "10Gi", "5Gi").check(&[]);
        assert!(run.unchecked()[0].contains("no claim for `spec.pools[hot].disk.size`"));
    }
}

#[test]
fn an_edit_of_a_profile_cannot_hide_a_finding_unseen() {
    let repo = example();
    let run =
        repo.edit("broker.yaml", "10Gi", "5Gi").edit(PROFILE, r#"["ignored"]"#, "[]").check(&[]);
    assert_eq!((run.status, run.list("softened").len()), (0, 1));
}

#[test]
fn a_users_profile_wins_over_a_shipped_one() {
    let repo = Repo::of_fixture(&project("fixtures/operators/zalando-removed"));
    let shipped =
        std::fs::read_to_string(project("rules/operators/zalando-postgres-operator.toml")).unwrap();
    repo.write(
        "ours.toml",
        shipped.replace(r#"when-removed = "delete""#, r#"when-removed = "keep""#),
    );
    repo.write("vctlint.toml", "profiles = ['ours.toml']");
    for config in [&[][..], &["--config", "vctlint.toml"]] {
        assert_eq!(
            repo.check(&[&["--base", "HEAD~1"], config].concat()).findings(),
            ["warning claims-orphaned"]
        );
    }
}

#[test]
fn a_mistake_is_reported_at_its_line() {
    for (old, new, says) in [
        ("\"shrink\"", "\"shrunk\"", ["broker.toml:29:", "Did you mean `shrink`?"]),
        ("\"resized\"", "\"resize\"", ["broker.toml:26:", "Did you mean `resized`?"]),
        ("class is fixed", "class fixed", ["broker.toml:21:", "is not a condition"]),
        ("pools[name]", "pools[name", ["broker.toml:7:", "is not a path"]),
        ("{set}-{n}", "{n}-{set}", ["broker.toml:17:", "can only end the name"]),
        ("drain {set}", "drain {pool}", ["broker.toml:32:", "unknown placeholder"]),
        ("count =", "counts =", ["broker.toml:9:", "Did you mean `count`?"]),
        ("example.com", "example.com/v1", ["broker.toml:3:", "without its version"]),
        ("pvc = ", "# pvc = ", ["broker.toml:13:", "has no `pvc`"]),
        ("name = \"broker", "version = 2\nname = \"broker", ["broker.toml:1:", "Upgrade"]),
        ("[\"Broker\"]", "[\"apps.kruise.io/CloneSet\"]", ["vctlint.toml:1:", "built in"]),
    ] {
        example().edit(PROFILE, old, new).run(&[]).assert_fails_with(&says);
    }
    example().remove(PROFILE).run(&[]).assert_fails_with(&["vctlint.toml:1:", "does not exist"]);
}

#[test]
fn a_profile_states_what_its_steps_do() {
    let profile = "name = 'x'\nrelease = '1.0.0'\ngroup = 'example.com'\n\
        [[set]]\nkinds = ['Store']\nwhen-removed = 'keep'\n\
        [[set.claim]]\nsize = 'spec.size'\npvc = '{name}'\n\
        [[row]]\non = ['grow']\neffects = ['ignored']\n\
        [[row.step]]\ntext = 'Nothing here destroys data.'\naction = 'edit'\n\
        [[row.step]]\ntext = 'Start afresh.'\ncommands = ['{kubectl} delete pvc {name}']\n\
        destroys-data = true\nrestarts-pods = true\n";
    let store = "apiVersion: example.com/v1\nkind: Store\nmetadata: {name: a}\nspec: {size: 1Gi}\n";
    let repo = Repo::with(&[
        ("vctlint.toml", "profiles = ['x.toml']"),
        ("x.toml", profile),
        ("a.yaml", store),
    ]);
    let steps = &repo.edit("a.yaml", "1Gi", "2Gi").check(&[]).list("findings")[0]["steps"];
    let state = |step: &serde_json::Value| {
        ["action", "commands", "destroysData", "restartsPods"]
            .map(|key| step[key].to_string())
            .join(" ")
    };
    assert_eq!(state(&steps[0]), r#""edit" [] false false"#);
    assert_eq!(state(&steps[1]), r#""run" ["kubectl delete pvc a"] true true"#);

    repo.edit("x.toml", "destroys-data", "destroy-data");
    repo.run(&[]).assert_fails_with(&["x.toml:19", "Did you mean `destroys-data`?"]);
    repo.write("x.toml", profile.replace("['ignored']\n", "['ignored']\nremedy = 'Wait.'\n"));
    repo.run(&[]).assert_fails_with(&["x.toml:13", "both a `remedy` and a `step`"]);
}
