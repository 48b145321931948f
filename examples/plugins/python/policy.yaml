apiVersion: setpoint/v1
kind: Policy
metadata:
  name: no-plain-secrets
spec:
  pluginRef:
    name: plain-secrets
  match:
    kinds: [Service]
  settings:
    names: ["*_TOKEN", "*_PASSWORD"]
