apiVersion: setpoint/v1
kind: Composition
metadata:
  name: blueprints.setpoint
spec:
  compositeTypeRef:
    apiVersion: setpoint/v1
    kind: Blueprint
  pipeline:
    - step: declare
      functionRef:
        name: paas-blueprint
