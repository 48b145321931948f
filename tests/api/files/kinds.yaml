apiVersion: example.com/v1
kind: Pot
metadata: {name: clay, labels: {room: kitchen}}
spec: {litres: 3}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: pots.example.com}
spec:
  group: example.com
  names: {kind: Pot, plural: pots, shortNames: [pt]}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Litres, type: integer, jsonPath: .spec.litres}
        - {name: Glaze, type: string, jsonPath: .spec.glaze, priority: 1}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                litres: {type: integer, description: How much it holds.}
                glaze: {type: string, default: salt}
---
apiVersion: apiextensions.crossplane.io/v2
kind: CompositeResourceDefinition
metadata: {name: pans.example.com}
spec:
  group: example.com
  names: {kind: Pan, plural: pans}
  scope: Namespaced
  versions:
    - name: v1
      served: true
      referenceable: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              properties:
                metal: {type: string, enum: [iron, copper]}
---
apiVersion: example.com/v1
kind: Pan
metadata: {name: skillet}
spec: {metal: iron}
