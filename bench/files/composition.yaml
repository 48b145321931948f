apiVersion: setpoint/v1
kind: Composition
metadata:
  name: app
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: App}
  pipeline:
    - step: parts
      functionRef: {name: function-patch-and-transform}
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        patchSets:
          - name: from-app
            patches:
              - {fromFieldPath: metadata.name, toFieldPath: metadata.labels.app}
              - {fromFieldPath: spec.image, toFieldPath: spec.image}
              - {fromFieldPath: spec.replicas, toFieldPath: spec.replicas}
        resources:
          - name: web
            base: {apiVersion: example.com/v1, kind: Part, spec: {role: web}}
            patches: [{type: PatchSet, patchSetName: from-app}]
          - name: worker
            base: {apiVersion: example.com/v1, kind: Part, spec: {role: worker}}
            patches: [{type: PatchSet, patchSetName: from-app}]
          - name: cache
            base: {apiVersion: example.com/v1, kind: Part, spec: {role: cache}}
            patches: [{type: PatchSet, patchSetName: from-app}]
