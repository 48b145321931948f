# Reconfigures the Service that `setpoint up examples/hello` made:
#   setpoint apply -f examples/service.yaml --wait
apiVersion: setpoint/v1
kind: Service
metadata:
  name: hello
  labels:
    team: web
spec:
  source:
    hosted: {}
  env:
    GREETING: Hello from a manifest
  replicas: 2
  healthCheck:
    path: /
