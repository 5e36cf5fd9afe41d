# For the Helm chart argo-cd, after ../values.yaml.
configs:
  params:
    # Argo CD keeps a render for 24 hours, and does not ask the plugin about a rollback to one.
    reposerver.repo.cache.expiration: 30s
