apiVersion: setpoint/v1
kind: Definition
metadata:
  name: blueprints.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Blueprint
    plural: blueprints
    singular: blueprint
    categories: [paas]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Repo, type: string, jsonPath: '.spec.repo'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: A render.yaml, kept in sync with its repository.
          properties:
            metadata:
              properties:
                name:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
              type: object
            spec:
              description: Which file, and where its later versions are.
              properties:
                autoSync:
                  default: true
                  description: Whether a commit that changes the file is applied.
                  type: boolean
                branch:
                  description: The repository's default branch when absent.
                  maxLength: 255
                  minLength: 1
                  type: string
                content:
                  description: >-
                    The text of a render.yaml. It holds until the repository's file changes. When
                    absent, that file is read.
                  type: string
                credentials:
                  description: The Secret that opens the repository, as in a Service's source.credentials.
                  maxLength: 253
                  minLength: 1
                  type: string
                disconnected:
                  description: Lets go of everything that it made, which then outlives it.
                  type: boolean
                path:
                  default: render.yaml
                  description: The file, from the repository's root.
                  maxLength: 1024
                  minLength: 1
                  type: string
                repo:
                  description: >-
                    The git URL of the file's repository. When absent, its services share a hosted
                    one.
                  maxLength: 2048
                  minLength: 1
                  type: string
              type: object
            status:
              description: What is in force.
              properties:
                applied:
                  description: Identifies the spec's content when it was last taken.
                  type: string
                branch:
                  description: The branch that the file is read from, once known.
                  type: string
                content:
                  description: The text of the file that is in force.
                  type: string
                missing:
                  description: The Secret keys that its services wait for, each as SECRET/KEY.
                  items:
                    type: string
                  type: array
                seen:
                  description: Identifies the repository's file as it was last seen.
                  type: string
                syncs:
                  description: The last 20 versions of the file, oldest first.
                  items:
                    properties:
                      at:
                        description: When it was taken or refused.
                        type: string
                      commit:
                        description: The commit that has this version, if one is known.
                        type: string
                      error:
                        description: Why it was refused.
                        type: string
                      number:
                        description: Its place among the Blueprint's syncs, from 1.
                        minimum: 0
                        type: integer
                    type: object
                  type: array
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
