apiVersion: setpoint/v1
kind: Composition
metadata:
  name: previews.setpoint
spec:
  compositeTypeRef:
    apiVersion: setpoint/v1
    kind: Preview
  pipeline:
    - step: copy
      functionRef:
        name: paas-function
