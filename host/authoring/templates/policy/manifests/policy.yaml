apiVersion: setpoint/v1
kind: Policy
metadata:
  name: {{name}}
spec:
  pluginRef:
    name: {{name}}
  match:
    kinds: [Service]
  mode: enforce
  settings:
    maxReplicas: 3
