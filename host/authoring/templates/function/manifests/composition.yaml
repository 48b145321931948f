apiVersion: setpoint/v1
kind: Composition
metadata:
  name: {{name}}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: Storage}
  pipeline:
    - step: buckets
      functionRef:
        name: {{name}}
      input:
        versioning: true
