apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pots.example.com, uid: u, resourceVersion: "9", creationTimestamp: null}
spec:
  group: example.com
  names: {kind: Pot, plural: pots}
  scope: Cluster
  conversion: {strategy: None}
  preserveUnknownFields: false
  versions: [{name: v1, served: true, storage: true}]
status: {storedVersions: [v1]}
---
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: pans.example.com}
spec:
  group: example.com
  names: {kind: Pan, plural: pans}
  defaultCompositionRef: {name: iron}
  defaultCompositeDeletePolicy: Foreground
  versions: [{name: v1, served: true, referenceable: true, schema: {openAPIV3Schema: {properties: {spec: {default: {a: 1}}}}}}]
---
apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: xlids.example.com}
spec:
  group: example.com
  names: {kind: XLid, plural: xlids}
  claimNames: {kind: Lid, plural: lids}
---
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: iron}
spec: {mode: Pipeline, compositeTypeRef: {apiVersion: example.com/v1, kind: Pan}, pipeline: []}
---
apiVersion: v1
kind: Namespace
metadata: {name: kitchen, labels: {a: b}}
spec: {finalizers: [kubernetes]}
---
apiVersion: v1
kind: Secret
type: Opaque
metadata:
  name: db
  namespace: kitchen
  annotations: {kubectl.kubernetes.io/last-applied-configuration: hunter2}
data: {a: aA==, b: aGk=, c: "aMOp\nPz8/", d: b2xk, e: ""}
stringData: {d: new}
---
{apiVersion: example.com/v1, kind: Secret, metadata: {uid: u}, status: {}}
