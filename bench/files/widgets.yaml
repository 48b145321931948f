# The kind that the API is measured on. Setpoint gets the same spec as a Definition.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: widgets.example.com
spec:
  group: example.com
  names: {kind: Widget, plural: widgets, singular: widget}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [image]
              properties:
                image: {type: string, maxLength: 200}
                replicas: {type: integer, minimum: 0, maximum: 100, default: 1}
                tier: {type: string, enum: [free, standard, premium]}
                role: {type: string}
                ports:
                  type: array
                  items:
                    type: object
                    required: [name, port]
                    properties:
                      name: {type: string}
                      port: {type: integer, minimum: 1, maximum: 65535}
                env:
                  type: object
                  additionalProperties: {type: string}
                notes: {type: string, maxLength: 2000}
