//! The plugin's sidecar: Argo CD's real cmp-server, with the command, variables, token and Role
//! that the shipped Components give it.

use std::os::unix::fs::symlink;

use serde_json::{Value, json};

use crate::api::{HOST, wait_until};
use crate::installation::{ArgoCd, with_own_helm};
use crate::plane::Process;
use crate::support::plugin::of_kind;
use crate::support::{command, path_with_binary, program, project, text};
use crate::tenant::list;
use crate::world::{items, name};

const ACCOUNTS: &str = "/api/v1/namespaces/argocd/serviceaccounts";

/// `installed` is what Kustomize has made of the Components.
pub fn start(argo: &ArgoCd, installed: &[Value]) -> Process {
    let pod = &of_kind(installed, "Deployment")["spec"]["template"]["spec"];
    let sidecar = items(&pod["containers"]).iter().find(|it| it["name"] == "vctlint").unwrap();
    give_token(argo, installed);
    // Argo CD's init container does this.
    symlink(program("argocd"), argo.folder("var-files").join("argocd-cmp-server")).unwrap();

    let (home, run) = (argo.folder("sidecar"), std::fs::canonicalize("/var/run").unwrap());
    let mut server = command("bwrap", &home);
    server.args(["--die-with-parent", "--dev-bind", "/", "/", "--tmpfs"]).arg(&run);
    // The other volumes lie where this machine has files of its own, and are named by variables.
    for mount in items(&sidecar["volumeMounts"]) {
        if let Some(path) = text(&mount["mountPath"]).strip_prefix("/var/run/") {
            server.arg("--bind").arg(argo.folder(text(&mount["name"]))).arg(run.join(path));
        }
    }
    server.args(items(&sidecar["command"]).iter().map(text));
    server.arg("--config-dir-path").arg(project("argocd"));
    server.envs(items(&sidecar["env"]).iter().map(|it| (text(&it["name"]), text(&it["value"]))));
    server.envs([("HOME", &home), ("TMPDIR", &home), ("VCTLINT_CACHE_DIR", &home.join("cache"))]);
    server.env("ARGOCD_PLUGINSOCKFILEPATH", argo.folder("plugins"));
    server.env("PATH", with_own_helm(path_with_binary())).env("KUBERNETES_SERVICE_HOST", HOST);
    server.env("KUBERNETES_SERVICE_PORT", argo.plane.port.to_string());

    let (log, socket) = (home.join("log"), argo.folder("plugins").join("vctlint.sock"));
    let process = Process::start(&mut server, &log);
    wait_until(|| socket.metadata().map_err(|_| std::fs::read_to_string(&log).unwrap()));
    process
}

/// What the kubelet projects into the volume `vctlint-token`.
fn give_token(argo: &ArgoCd, installed: &[Value]) {
    let account = name(of_kind(installed, "Deployment"));
    argo.plane.create(ACCOUNTS, &json!({ "metadata": { "name": account } }));
    let access = ["Role", "RoleBinding"].map(|kind| of_kind(installed, kind).clone());
    assert_eq!(argo.kubectl(&["create", "-f=-"], &list(&access)).status, 0);
    let token = argo.plane.create(&format!("{ACCOUNTS}/{account}/token"), &json!({ "spec": {} }));
    let authority = argo.plane.certificate();
    for (file, content) in [
        ("token", text(&token["status"]["token"])),
        ("ca.crt", &authority),
        ("namespace", "argocd"),
    ] {
        std::fs::write(argo.folder("vctlint-token").join(file), content).unwrap();
    }
}
