apiVersion: setpoint/v1
kind: Definition
metadata:
  name: execs.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Exec
    plural: execs
    singular: exec
    categories: [paas]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Instance, type: string, jsonPath: '.spec.instance'}
        - {name: User, type: string, jsonPath: '.spec.user'}
        - {name: Command, type: string, jsonPath: '.spec.command'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: >-
            A command that runs inside an instance now. The exec route creates it, and
            deleting it ends the command.
          properties:
            spec:
              description: A command that someone is running inside an instance.
              properties:
                command:
                  description: The program and its arguments.
                  items:
                    type: string
                  type: array
                instance:
                  description: The Instance.
                  type: string
                service:
                  description: The Service.
                  type: string
                terminal:
                  description: Whether it has a terminal.
                  type: boolean
                user:
                  description: Who runs it.
                  type: string
              required:
              - service
              - instance
              - command
              - terminal
              - user
              type: object
            status:
              description: An Exec is a note, and has no status.
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
