apiVersion: setpoint/v1
kind: KubernetesObject
metadata:
  name: obj-00000000
spec:
  cluster: peer
  manifest:
    apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default, name: obj-00000000}
    data: {colour: grey, size: "3"}
