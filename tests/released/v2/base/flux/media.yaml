apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: library, namespace: flux-system}
spec:
  path: ./media
  prune: true
  targetNamespace: media
  sourceRef: {kind: GitRepository, name: flux-system}
  postBuild:
    substituteFrom: [{kind: Secret, name: sizes}]
