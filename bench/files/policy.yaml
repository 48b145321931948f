apiVersion: setpoint/v1
kind: Policy
metadata:
  name: widgets-have-a-team
spec:
  pluginRef: {name: required-labels}
  match: {kinds: [Widget]}
  mode: enforce
  settings: {labels: [team]}
