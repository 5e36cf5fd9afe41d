apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: vctlint
rules:
  - apiGroups: [argoproj.io]
    resources: [applications]
    verbs: [get]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: vctlint
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: vctlint
subjects:
  - kind: ServiceAccount
    name: argocd-repo-server
