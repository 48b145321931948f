apiVersion: setpoint/v1
kind: Definition
metadata:
  name: storages.example.com
spec:
  group: example.com
  names: {kind: Storage, plural: storages}
  scope: Namespaced
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [regions]
              properties:
                regions:
                  type: array
                  x-kubernetes-list-type: set
                  items: {type: string, enum: [eu, us, asia]}
            status:
              type: object
              properties:
                buckets: {type: integer}
