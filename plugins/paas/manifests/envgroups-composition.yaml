apiVersion: setpoint/v1
kind: Composition
metadata:
  name: envgroups.setpoint
spec:
  compositeTypeRef:
    apiVersion: setpoint/v1
    kind: EnvGroup
  pipeline:
    - step: generate
      functionRef:
        name: paas-function
