apiVersion: setpoint/v1
kind: Definition
metadata:
  name: environmentconfigs.apiextensions.crossplane.io
spec:
  group: apiextensions.crossplane.io
  scope: Cluster
  names:
    kind: EnvironmentConfig
    plural: environmentconfigs
    singular: environmentconfig
    shortNames: [envcfg]
  versions:
    - name: v1beta1
      served: true
      storage: true
      schema: &schema
        openAPIV3Schema:
          description: Values that function-environment-configs loads into a pipeline's environment.
          type: object
          properties:
            data:
              description: Any values. They are not secret, since any Composition can read them.
              type: object
              x-kubernetes-preserve-unknown-fields: true
    - name: v1alpha1
      served: true
      storage: false
      schema: *schema
