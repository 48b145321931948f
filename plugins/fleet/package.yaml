name: fleet
version: 0.1.0
manifests: [definitions, classes, assembly.yaml]
