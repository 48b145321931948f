# Pairs: a spec in the older form, then the spec that it becomes.
mode: Resources
publishConnectionDetailsWithStoreConfigRef: {name: vault}
writeConnectionSecretsToNamespace: secrets
environment:
  environmentConfigs: [{ref: {name: shared}}]
  policy: {resolution: Optional, resolve: Always}
  patches: [{fromFieldPath: spec.stage}]
patchSets:
  - name: common
    patches: [{fromFieldPath: spec.size, transforms: [{type: math, math: {multiply: 2}}]}]
resources:
  - name: first
    base: {kind: Pot}
    patches: [{fromFieldPath: spec.a, transforms: [{type: string, string: {fmt: "%s"}}]}]
  - base: {kind: Lid}
    connectionDetails:
      - fromConnectionSecretKey: password
      - {name: port, value: "80"}
      - {name: host, fromFieldPath: status.host}
---
writeConnectionSecretsToNamespace: secrets
pipeline:
  - step: environment-configs
    functionRef: {name: function-environment-configs}
    input:
      apiVersion: environmentconfigs.fn.crossplane.io/v1beta1
      kind: Input
      spec: {environmentConfigs: [{ref: {name: shared}}], policy: {resolution: Optional}}
  - step: patch-and-transform
    functionRef: {name: function-patch-and-transform}
    input:
      apiVersion: pt.fn.crossplane.io/v1beta1
      kind: Resources
      environment:
        patches: [{type: FromCompositeFieldPath, fromFieldPath: spec.stage}]
      patchSets:
        - name: common
          patches:
            - type: FromCompositeFieldPath
              fromFieldPath: spec.size
              transforms: [{type: math, math: {type: Multiply, multiply: 2}}]
      resources:
        - name: first
          base: {kind: Pot}
          patches:
            - type: FromCompositeFieldPath
              fromFieldPath: spec.a
              transforms: [{type: string, string: {type: Format, fmt: "%s"}}]
        - name: resource-1
          base: {kind: Lid}
          connectionDetails:
            - {name: password, type: FromConnectionSecretKey, fromConnectionSecretKey: password}
            - {name: port, type: FromValue, value: "80"}
            - {name: host, type: FromFieldPath, fromFieldPath: status.host}
---
mode: Pipeline
environment: {defaultData: {a: 1}}
pipeline: [{step: own}]
---
pipeline:
  - step: environment-configs
    functionRef: {name: function-environment-configs}
    input:
      apiVersion: environmentconfigs.fn.crossplane.io/v1beta1
      kind: Input
      spec: {defaultData: {a: 1}}
  - step: own
