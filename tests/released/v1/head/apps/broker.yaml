apiVersion: queues.example.com/v1
kind: Broker
metadata:
  name: orders
  namespace: shop
spec:
  deleteData: true
  journal: b
  pools:
    - name: hot
      replicas: 2
      disk:
        size: 15Gi
        storageClass: ssd
    - name: warm
      replicas: 2
      disk:
        size: 5Gi
        storageClass: ssd
