apiVersion: example.com/v1
kind: Storage
metadata:
  name: photos
spec:
  regions: [eu, us]
