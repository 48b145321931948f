# An Outer composes an Inner, whose own child is refused.
kind: Definition
metadata: {name: outers.example.com}
spec: {group: example.com, names: {kind: Outer, plural: outers}, versions: [{name: v1}]}
---
kind: Definition
metadata: {name: inners.example.com}
spec: {group: example.com, names: {kind: Inner, plural: inners}, versions: [{name: v1}]}
---
kind: Composition
metadata: {name: outer}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: Outer}
  pipeline:
    - step: compose
      functionRef: {name: function-patch-and-transform}
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        resources: [{name: inner, base: {apiVersion: example.com/v1, kind: Inner, metadata: {name: middle}, spec: {}}}]
---
kind: Composition
metadata: {name: inner}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: Inner}
  pipeline:
    - step: compose
      functionRef: {name: function-patch-and-transform}
      input:
        apiVersion: pt.fn.crossplane.io/v1beta1
        kind: Resources
        resources: [{name: service, base: {apiVersion: setpoint/v1, kind: Service, spec: {source: {hosted: {}}, replicas: 1000}}}]
---
{apiVersion: example.com/v1, kind: Outer, metadata: {name: top}, spec: {}}
