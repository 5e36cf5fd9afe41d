apiVersion: queues.example.com/v1
kind: Broker
metadata:
  name: orders
  namespace: shop
spec:
  deleteData: true
  journal: a
  pools:
    - name: hot
      replicas: 3
      disk:
        size: 10Gi
        storageClass: ssd
    - name: warm
      replicas: 2
      disk:
        size: 20Gi
        storageClass: ssd
    - name: cold
      replicas: 1
      disk:
        size: 50Gi
        storageClass: hdd
