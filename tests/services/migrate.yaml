apiVersion: setpoint/v1
kind: Template
metadata: {name: migrate}
spec:
  input:
    type: object
    required: [command]
    properties: {command: {type: string}}
  steps:
    - name: start
      action: apply
      settings:
        object:
          apiVersion: setpoint/v1
          kind: Job
          metadata: {generateName: migrate-}
          spec: {service: shop, command: "${{ input.command }}"}
    - name: finish
      action: wait
      settings: {kind: Job, name: "${{ steps.start.name }}"}
    - name: note
      action: apply
      settings:
        object:
          apiVersion: setpoint/v1
          kind: Secret
          metadata: {name: migrated}
          spec: {data: {job: "${{ steps.start.name }}"}}
