apiVersion: postgresql.cnpg.io/v1
kind: Cluster
metadata: {name: postgres, namespace: shop}
spec:
  instances: 3
  storage: {size: 10Gi, storageClass: ssd}
