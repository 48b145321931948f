apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pans.c.example}
spec:
  group: c.example
  names: {kind: Pan, plural: pans}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
---
{apiVersion: v1, kind: Namespace, metadata: {name: kitchen}}
