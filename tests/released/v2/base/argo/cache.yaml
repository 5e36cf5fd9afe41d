apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: cache, namespace: argocd}
spec:
  generators:
    - clusters: {selector: {matchLabels: {env: prod}}}
  template:
    metadata: {name: "cache-{{name}}"}
    spec:
      destination: {server: "{{server}}", namespace: cache}
      syncPolicy: {automated: {prune: true}}
      source: {repoURL: "https://git.example.com/platform/gitops.git", path: sets/cache}
