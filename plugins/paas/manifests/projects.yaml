apiVersion: setpoint/v1
kind: Definition
metadata:
  name: projects.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Project
    plural: projects
    singular: project
    categories: [paas]
  standalone: true
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A heading over Environments. It changes nothing that runs.
          type: object
          properties:
            spec:
              description: A Project has no settings.
              type: object
