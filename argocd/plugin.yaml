apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: vctlint
spec:
  # No `discover`: it would capture Applications that did not ask for this plugin.
  generate:
    command: [vctlint, argocd, generate]
  # For remote bases, which Argo CD fetches with the login of the source's repository.
  provideGitCreds: true
  parameters:
    static:
      - name: helm
        title: The source's helm block, as YAML
      - name: kustomize
        title: The source's kustomize block, as YAML
      - name: directory
        title: The source's directory block, as YAML
      - name: mode
        title: Where the base comes from (replay or last-sync)
        string: replay
      - name: since
        title: The commit that the replay begins at
      - name: max-replay
        title: How many of the latest commits are always replayed one by one
        string: "40"
      - name: accept
        title: Fingerprints to accept for this Application
        collectionType: array
      - name: warn-only
        title: Warn instead of refusing
        string: "false"
      - name: strict
        title: Refuse when there is no base
        string: "false"
