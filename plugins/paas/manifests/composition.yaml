apiVersion: setpoint/v1
kind: Composition
metadata:
  name: services.setpoint
spec:
  compositeTypeRef:
    apiVersion: setpoint/v1
    kind: Service
  pipeline:
    - step: deploy
      functionRef:
        name: paas-function
      input:
        # `setpoint serve` puts its --domain and its HTTPS port here.
        gateway: $(DOMAIN):$(HTTPS_PORT)
