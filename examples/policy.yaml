# Refuses a Service in the default namespace that has no `team` label:
#   setpoint apply -f examples/policy.yaml
apiVersion: setpoint/v1
kind: Policy
metadata:
  name: services-have-a-team
spec:
  pluginRef:
    name: required-labels
  match:
    kinds: [Service]
    namespaces: [default]
  mode: enforce
  settings:
    labels: [team]
