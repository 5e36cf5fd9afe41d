//! A renderer may print its documents in any order, and that changes no report.

use crate::support::{Repo, files, program, project};

/// Prints the documents of its input from the last to the first.
const REVERSE: &str = r#"awk '/^---$/ { n++; next } { all[n + 0] = all[n + 0] $0 "\n" }
    END { for (; n >= 0; n--) printf "---\n%s", all[n + 0] }'"#;

#[test]
fn the_order_of_rendered_documents_changes_no_report() {
    let bin = Repo::folder();
    let reversing = |name: &str| {
        let real = program(name).display().to_string();
        let body = format!(
            "case \" $* \" in *' template '*|*' build '*) ;; *) exec {real} \"$@\" ;; esac\n\
             out=$({real} \"$@\") || exit\necho >>{}/runs\nprintf '%s\\n' \"$out\" | {REVERSE}",
            bin.path().display()
        );
        bin.script(name, &body)
    };
    let (helm, kustomize) = (reversing("helm"), reversing("kustomize"));
    let families =
        ["helm", "kustomize", "flux", "soundness"].map(|it| project("fixtures").join(it));
    let all = families.iter().flat_map(|family| files(family)).map(|(_, file)| file);
    for expectation in all.filter(|file| file.ends_with("expect.json")).step_by(3) {
        let repo = Repo::of_fixture(expectation.parent().unwrap());
        for format in ["human", "json"] {
            let args = ["--base", "HEAD~1", "--no-render-cache", "--steps", "--format", format];
            let usual = repo.run(&args);
            let reversed =
                repo.run(&[&args[..], &["--helm", &helm, "--kustomize", &kustomize]].concat());
            assert_eq!(
                (reversed.status, reversed.stdout),
                (usual.status, usual.stdout),
                "{expectation:?}"
            );
        }
    }
    assert!(bin.read("runs").len() > 100, "few fixtures were rendered");
}
