apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: orders, namespace: argocd}
spec:
  destination: {name: in-cluster, namespace: queue}
  syncPolicy: {automated: {prune: true}}
  source: {repoURL: "https://mirror.example.com/copies/manifests.git", path: queue}
