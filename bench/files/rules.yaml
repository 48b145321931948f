# The settings of the built-in `cel` policy.
rules:
  - expression: has(object.metadata.labels.team)
    message: needs a team
  - expression: object.spec.replicas <= 10
    message: too many replicas
  - expression: object.spec.image.startsWith("registry.example.com/")
    message: unknown registry
  - expression: '!object.spec.image.endsWith(":latest")'
    message: unpinned image
