apiVersion: setpoint/v1
kind: Definition
metadata:
  name: routes.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Route
    plural: routes
    singular: route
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
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Deploy, type: string, jsonPath: '.spec.deploy'}
        - {name: URL, type: string, jsonPath: '.status.url'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: A Service's host name on the gateway.
          properties:
            spec:
              description: Where the traffic for the host name goes.
              properties:
                deploy:
                  description: The Deploy that takes the traffic.
                  type: string
                instances:
                  description: The Instances that share it, while they are healthy.
                  items:
                    type: string
                  type: array
                site:
                  description: Files to serve in place of Instances.
                  properties:
                    build:
                      description: The Build that holds the files.
                      type: string
                    dir:
                      description: Their folder, from the repository's root.
                      type: string
                  required:
                  - build
                  - dir
                  type: object
              required:
              - deploy
              - instances
              type: object
            status:
              description: Where the gateway serves it.
              properties:
                url:
                  description: The public URL.
                  type: string
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
