apiVersion: setpoint/v1
kind: Definition
metadata:
  name: envgroups.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: EnvGroup
    plural: envgroups
    singular: envgroup
    categories: [paas]
  standalone: true
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Variables, type: integer, jsonPath: '.status.variables'}
        - {name: Files, type: integer, jsonPath: '.status.files'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: Variables and secret files that several Services share.
          properties:
            metadata:
              properties:
                name:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
              type: object
            spec:
              description: What the Services that name this group in envGroups share.
              properties:
                env:
                  additionalProperties:
                    description: "Text, an integer, a boolean, {secretRef: {name, key, part?}}, {serviceRef: {name, property or envVar}} or {generate: true}."
                    x-kubernetes-preserve-unknown-fields: true
                  default: {}
                  description: Environment variables, by name.
                  maxProperties: 500
                  type: object
                secretFiles:
                  additionalProperties:
                    description: A file in /etc/secrets.
                    properties:
                      secretRef:
                        description: The value that is the file's content.
                        properties:
                          key:
                            description: One of its keys.
                            minLength: 1
                            type: string
                          name:
                            description: A Secret in this namespace.
                            maxLength: 253
                            minLength: 1
                            type: string
                        required:
                        - name
                        - key
                        type: object
                    required:
                    - secretRef
                    type: object
                  default: {}
                  description: Files in /etc/secrets, by name.
                  maxProperties: 100
                  type: object
              type: object
            status:
              description: What the group holds.
              properties:
                files:
                  description: How many secret files.
                  minimum: 0
                  type: integer
                variables:
                  description: How many variables.
                  minimum: 0
                  type: integer
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
