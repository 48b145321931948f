apiVersion: setpoint/v1
kind: Definition
metadata:
  name: leases.example.com
spec:
  group: example.com
  names: {kind: Lease, plural: leases}
  scope: Namespaced
  driverRef:
    name: {{name}}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [seconds]
              properties:
                seconds: {type: integer, minimum: 1}
            status:
              type: object
              properties:
                endsAt: {type: integer, description: Milliseconds since 1970.}
