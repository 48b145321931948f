apiVersion: setpoint/v1
kind: Definition
metadata:
  name: scalers.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Scaler
    plural: scalers
    singular: scaler
    categories: [paas]
  internal: true
  driverRef:
    name: paas-driver
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Min, type: integer, jsonPath: '.spec.autoscaling.min'}
        - {name: Max, type: integer, jsonPath: '.spec.autoscaling.max'}
        - {name: Replicas, type: integer, jsonPath: '.status.replicas'}
        - {name: Message, type: string, jsonPath: '.status.message'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: How many instances the load calls for.
          properties:
            spec:
              description: Whose load to follow.
              properties:
                autoscaling:
                  description: The Service's settings.
                  properties:
                    cpuPercent:
                      description: The share of resources.cpu, or else of one core, that an instance should use.
                      maximum: 90
                      minimum: 1
                      type: integer
                    inFlight:
                      description: How many requests an instance should have in flight.
                      maximum: 100000
                      minimum: 1
                      type: integer
                    max:
                      description: The most instances.
                      maximum: 100
                      minimum: 1
                      type: integer
                    memoryPercent:
                      description: The share of its memory limit that an instance should use.
                      maximum: 90
                      minimum: 1
                      type: integer
                    min:
                      description: The fewest instances.
                      maximum: 100
                      minimum: 1
                      type: integer
                    scaleDownSeconds:
                      default: 300
                      description: How long fewer instances must have been enough before some are stopped.
                      maximum: 900
                      minimum: 1
                      type: integer
                  required:
                  - min
                  - max
                  type: object
                deploy:
                  description: The live Deploy.
                  type: string
                from:
                  description: The Service's replicas, which the count starts from.
                  minimum: 0
                  type: integer
              required:
              - deploy
              - from
              - autoscaling
              type: object
            status:
              description: The last decision.
              properties:
                decidedAt:
                  description: When it was made, in milliseconds since 1970.
                  minimum: 0
                  type: integer
                from:
                  description: The replicas that it started from. When those change, it starts again.
                  minimum: 0
                  type: integer
                message:
                  description: Why.
                  type: string
                replicas:
                  description: How many instances should run.
                  minimum: 0
                  type: integer
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
