# An Entry is plain data. A Site and a Fleet are each composed of Entries.
apiVersion: setpoint/v1
kind: Definition
metadata: {name: entries.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Entry, plural: entries}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                host: {type: string}
                note: {type: string}
                ttl: {type: integer, default: 300}
---
apiVersion: setpoint/v1
kind: Definition
metadata: {name: sites.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Site, plural: sites}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                stage: {type: string, default: test}
            status:
              type: object
              properties:
                url: {type: string}
---
apiVersion: setpoint/v1
kind: Definition
metadata: {name: fleets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Fleet, plural: fleets}
  versions:
    - name: v1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              properties:
                size: {type: integer, minimum: 0, maximum: 10}
                note: {type: string}
            status:
              type: object
              properties:
                stored: {type: integer}
