kinds:
  - {kind: Namespace, apiVersion: setpoint/v1, resource: namespaces, plural: namespaces, singular: namespace}
  - {kind: Definition, apiVersion: setpoint/v1, resource: definitions, plural: definitions, singular: definition}
  - kind: Service
    apiVersion: setpoint/v1
    resource: services
    plural: services
    singular: service
    shortNames: [svc]
    namespaced: true
    reconciled: true
    columns:
      - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
      - {name: Commit, type: string, jsonPath: .status.commit, priority: 1}
  - {kind: Service, apiVersion: a.example/v1, resource: services.a.example, plural: services, singular: service}
  - kind: Pot
    apiVersion: a.example/v1
    apiVersions: [a.example/v1, a.example/v1beta1]
    resource: pots.a.example
    plural: pots
    singular: pot
    categories: [kitchen]
  - {kind: Pot, apiVersion: b.example/v1, resource: pots.b.example, plural: pots, singular: pot, categories: [kitchen]}
