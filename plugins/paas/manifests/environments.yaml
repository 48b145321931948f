apiVersion: setpoint/v1
kind: Definition
metadata:
  name: environments.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Environment
    plural: environments
    singular: environment
    categories: [paas]
  standalone: true
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Project, type: string, jsonPath: '.spec.project'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema:
        openAPIV3Schema:
          description: A heading over the Services and EnvGroups whose annotation render/environment has its id.
          type: object
          required: [spec]
          properties:
            spec:
              description: Where it belongs.
              type: object
              required: [project]
              properties:
                project:
                  description: A Project of this namespace.
                  type: string
                  minLength: 1
                  maxLength: 253
