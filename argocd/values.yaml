# For the Helm chart argo-cd. Helm replaces lists, so add these items to any that you have already.
repoServer:
  env:
    - name: ARGOCD_ASK_PASS_SOCK
      value: /var/run/vctlint/ask-pass.sock
  volumeMounts:
    - name: vctlint-ask-pass
      mountPath: /var/run/vctlint
  extraContainers:
    - name: vctlint
      image: registry.example.com/vctlint:v0.1.0  # where you have pushed it
      command: [/var/run/argocd/argocd-cmp-server]
      env:
        - name: ARGOCD_ASK_PASS_SOCK
          value: /var/run/vctlint/ask-pass.sock
        - name: VCTLINT_SERVICE_ACCOUNT
          value: /var/run/secrets/vctlint
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
        seccompProfile:
          type: RuntimeDefault
      volumeMounts:
        - name: var-files
          mountPath: /var/run/argocd
        - name: plugins
          mountPath: /home/argocd/cmp-server/plugins
        - name: ssh-known-hosts
          mountPath: /app/config/ssh
        - name: tls-certs
          mountPath: /app/config/tls
        - name: vctlint-ask-pass
          mountPath: /var/run/vctlint
        - name: vctlint-tmp
          mountPath: /tmp
        # At the usual path, Helm would find the token and take its namespace for the default.
        - name: vctlint-token
          mountPath: /var/run/secrets/vctlint
          readOnly: true
  volumes:
    - name: vctlint-ask-pass
      emptyDir: {}
    - name: vctlint-tmp
      emptyDir: {}
    - name: vctlint-token
      projected:
        sources:
          - serviceAccountToken:
              path: token
          - configMap:
              name: kube-root-ca.crt
          - downwardAPI:
              items:
                - path: namespace
                  fieldRef:
                    fieldPath: metadata.namespace
  rbac:
    - apiGroups: [argoproj.io]
      resources: [applications]
      verbs: [get]
