apiVersion: example.com/v1
kind: Bucket
metadata: {name: photos}
spec:
  size: 3
  writeConnectionSecretToRef: {name: photos}
---
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xbuckets.example.com}
spec:
  group: example.com
  names: {kind: XBucket, plural: xbuckets}
  claimNames: {kind: Bucket, plural: buckets}
  connectionSecretKeys: [endpoint]
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec: {type: object, properties: {size: {type: integer}}}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: bucket}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: XBucket}
  resources:
    - name: store
      base: {apiVersion: example.com/v1, kind: Widget, spec: {}}
      patches:
        - {fromFieldPath: spec.size, toFieldPath: spec.size}
        - {fromFieldPath: spec.claimRef.namespace, toFieldPath: spec.note}
      connectionDetails:
        - {name: endpoint, type: FromValue, value: photos.internal}
        - {name: private, type: FromValue, value: unlisted}
