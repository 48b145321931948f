apiVersion: setpoint/v1
kind: Policy
metadata:
  name: large-services-have-health-checks
spec:
  pluginRef:
    name: health-checks
  match:
    kinds: [Service]
  settings:
    fromReplicas: 2
