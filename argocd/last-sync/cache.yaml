# Argo CD keeps a render for 24 hours, and does not ask the plugin about a rollback to one.
apiVersion: v1
kind: ConfigMap
metadata:
  name: argocd-cmd-params-cm
data:
  reposerver.repo.cache.expiration: 30s
