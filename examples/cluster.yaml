apiVersion: setpoint/v1
kind: Cluster
metadata: {name: east}
spec:
  kubeconfig:
    secretRef: {namespace: default, name: east}
---
apiVersion: setpoint/v1
kind: KubernetesObject
metadata: {name: greeting}
spec:
  cluster: east
  manifest:
    apiVersion: v1
    kind: ConfigMap
    metadata: {namespace: default, name: greeting}
    data: {text: hello}
