{apiVersion: c.example/v1, kind: Pan, metadata: {name: wok, namespace: kitchen}}
---
{apiVersion: setpoint/v1, kind: Service, metadata: {generateName: shop-}}
