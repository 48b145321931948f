# Plain data, until a `driverRef` names a driver that makes buckets real.
apiVersion: setpoint/v1
kind: Definition
metadata:
  name: buckets.example.com
spec:
  group: example.com
  names: {kind: Bucket, plural: buckets}
  scope: Namespaced
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                region: {type: string}
                versioning: {type: boolean}
