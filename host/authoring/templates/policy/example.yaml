# The Policy in manifests/ refuses this.
apiVersion: setpoint/v1
kind: Service
metadata:
  name: too-many
spec:
  source:
    hosted: {}
  replicas: 9
