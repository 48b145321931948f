package bench

deny contains "needs a team" if not input.metadata.labels.team

deny contains "too many replicas" if input.spec.replicas > 10

deny contains "unknown registry" if not startswith(input.spec.image, "registry.example.com/")

deny contains "unpinned image" if endswith(input.spec.image, ":latest")
