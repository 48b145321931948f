apiVersion: setpoint/v1
kind: Definition
metadata: {name: pots.example.com}
spec:
  group: example.com
  names: {kind: Pot, plural: pots}
  scope: Cluster
  versions: [{name: v1, served: true, storage: true}]
---
apiVersion: setpoint/v1
kind: Definition
metadata: {name: pans.example.com}
spec:
  group: example.com
  names: {kind: Pan, plural: pans}
  scope: Namespaced
  composite: true
  defaultCompositionRef: {name: iron}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: {type: object}}}}}]
---
apiVersion: setpoint/v1
kind: Definition
metadata: {name: xlids.example.com}
spec: {group: example.com, names: {kind: XLid, plural: xlids}, scope: Cluster, composite: true}
---
apiVersion: setpoint/v1
kind: Definition
metadata: {name: lids.example.com}
spec: {group: example.com, names: {kind: Lid, plural: lids}, scope: Namespaced, composite: true, claimOf: XLid}
---
apiVersion: setpoint/v1
kind: Composition
metadata: {name: iron}
spec: {compositeTypeRef: {apiVersion: example.com/v1, kind: Pan}, pipeline: []}
---
apiVersion: setpoint/v1
kind: Namespace
metadata: {name: kitchen, labels: {a: b}}
---
apiVersion: setpoint/v1
kind: Secret
metadata: {name: db, namespace: kitchen, annotations: {}}
spec: {data: {a: h, b: hi, c: "hé???", d: new, e: ""}}
---
{apiVersion: example.com/v1, kind: Secret, metadata: {uid: u}, status: {}}
