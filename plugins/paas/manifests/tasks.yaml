apiVersion: setpoint/v1
kind: Definition
metadata:
  name: tasks.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Task
    plural: tasks
    singular: task
    categories: [paas]
  internal: true
  driverRef:
    name: paas-driver
  # No limit has this name. The driver makes room for what runs beyond the claims of memory.
  claims:
    limitedBy: quotas
    each:
      runningMemory: spec.?instance.?resources.?memory.orValue('128Mi')
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Exit, type: integer, jsonPath: '.status.exitCode'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: The process of a running Job.
          properties:
            spec:
              description: The command to run once.
              properties:
                deploy:
                  description: The Deploy whose log has its output.
                  type: string
                instance:
                  description: "An Instance's spec: the command, and its files, environment and limits."
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                lane:
                  description: Tasks of one lane never run at the same time.
                  type: string
                timeoutSeconds:
                  description: How long it may run.
                  minimum: 0
                  type: integer
              required:
              - deploy
              - instance
              - timeoutSeconds
              type: object
            status:
              description: How it went.
              properties:
                endedAt:
                  description: In milliseconds since 1970.
                  minimum: 0
                  type: integer
                exitCode:
                  description: Absent when the command did not end by itself.
                  type: integer
                placed:
                  description: Its cluster has taken it.
                  type: boolean
                startedAt:
                  description: In milliseconds since 1970.
                  minimum: 0
                  type: integer
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
