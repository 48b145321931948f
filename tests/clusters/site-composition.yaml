apiVersion: setpoint/v1
kind: Composition
metadata: {name: site}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: Site}
  pipeline:
    - step: manifests
      functionRef: {name: function-template}
      input:
        template: |
          apiVersion: setpoint/v1
          kind: KubernetesObject
          metadata:
            name: site
            annotations: {crossplane.io/composition-resource-name: site}
          spec:
            cluster: east
            manifest:
              apiVersion: v1
              kind: ConfigMap
              metadata: {namespace: NAMESPACE, name: site}
              data:
                "only-in-the-manifest-{{ composite.spec.key }}": "yes"
