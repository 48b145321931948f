apiVersion: setpoint/v1
kind: Definition
metadata:
  name: builders.setpoint
spec:
  group: setpoint
  scope: Cluster
  names:
    kind: Builder
    plural: builders
    singular: builder
    categories: [paas]
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Runtime, type: string, jsonPath: '.spec.runtime'}
        - {name: Version, type: string, jsonPath: '.spec.version'}
        - {name: Image, type: string, jsonPath: '.spec.image'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: An administrator's choice of image for a runtime and version.
          properties:
            spec:
              description: Which Services it is for, and their image.
              properties:
                image:
                  description: >-
                    An image with the toolchain and /bin/sh, which can be pulled without
                    credentials.
                  maxLength: 512
                  minLength: 1
                  type: string
                runtime:
                  description: As in a Service's build.runtime, such as node or go.
                  pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$
                  type: string
                version:
                  description: >-
                    As in a Service's build.version. When absent, it serves those that name no
                    version.
                  pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$
                  type: string
              required:
              - runtime
              - image
              type: object
            status:
              description: A Builder is plain data, and has no status.
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
