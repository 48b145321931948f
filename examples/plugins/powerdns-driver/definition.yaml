apiVersion: setpoint/v1
kind: Definition
metadata:
  name: zones.dns.example.com
spec:
  group: dns.example.com
  scope: Namespaced
  names:
    kind: Zone
    plural: zones
  driverRef:
    name: powerdns
  versions:
    - name: v1
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Zone, type: string, jsonPath: '.spec.name'}
        - {name: Serial, type: integer, jsonPath: '.status.serial'}
      schema:
        openAPIV3Schema:
          description: A zone on a PowerDNS server, with all its records but the SOA.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [server, apiKeyRef, name]
              properties:
                server:
                  description: The address of the server's API, such as http://127.0.0.1:8081.
                  type: string
                  pattern: '^https?://[^/?#]+$'
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: a zone cannot move to another server
                apiKeyRef:
                  type: object
                  required: [name, key]
                  properties:
                    name: {type: string}
                    key: {type: string}
                name:
                  description: With its final dot. Changing it replaces the zone.
                  type: string
                  pattern: '^([a-z0-9-]+\.)+$'
                records:
                  type: array
                  default: []
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name, type]
                  items:
                    type: object
                    required: [name, type, values]
                    properties:
                      name:
                        description: Within the zone, or @ for the zone itself.
                        type: string
                        pattern: '^(@|[a-z0-9_*-]+(\.[a-z0-9_-]+)*)$'
                      type: {type: string, enum: [A, AAAA, CAA, CNAME, MX, NS, PTR, SRV, TXT]}
                      ttl: {type: integer, minimum: 0, default: 3600}
                      values: {type: array, minItems: 1, items: {type: string}}
                # The host acts on these two by itself.
                deletionPolicy: {type: string, enum: [Delete, Orphan]}
                managementPolicies: {type: array, items: {type: string}}
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
