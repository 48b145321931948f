# An agent that may do anything in `preview`, and needs a person for deletes in `production`.
#
#   setpoint apply -f agent.yaml
#   setpoint token create -n preview --role admin --name agent
#   setpoint token create -n production --role admin --name alice
apiVersion: setpoint/v1
kind: Namespace
metadata: {name: preview}
---
apiVersion: setpoint/v1
kind: Namespace
metadata: {name: production}
---
# As a developer there, it can neither mint tokens nor change roles or Guards.
apiVersion: setpoint/v1
kind: RoleBinding
metadata: {name: agent, namespace: production}
spec:
  roleRef: {name: developer}
  subjects: [{kind: User, name: "token:preview/agent"}]
---
apiVersion: setpoint/v1
kind: Policy
metadata: {name: deletes-need-a-person}
spec:
  pluginRef: {name: cel}
  match: {namespaces: [production], operations: [delete]}
  approval:
    users: ["token:production/alice"]
    groups: ["oidc:operators"]
    expiresAfterSeconds: 3600
  settings:
    rules:
      # It lists who is not held, so that a new token is. A rollout deletes old instances as `composition:`.
      - expression: >-
          user.admin || user.name == 'token:production/alice' || 'oidc:operators' in user.groups
          || user.name.startsWith('composition:')
        otherwise: needsApproval
        message: a delete in production needs a person
