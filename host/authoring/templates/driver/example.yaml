apiVersion: example.com/v1
kind: Lease
metadata:
  name: maintenance
spec:
  seconds: 3600
