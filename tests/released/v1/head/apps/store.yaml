apiVersion: example.com/v1
kind: Store
metadata: {name: a}
spec:
  volumeClaimTemplate: {size: 2Gi}
