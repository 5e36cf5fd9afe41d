size: 9Gi
