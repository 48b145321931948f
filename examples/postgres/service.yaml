# An app with a database of your own. Put its URL in the Secret below, then:
#   setpoint apply -f examples/postgres/service.yaml
#   setpoint up examples/postgres
# A database on a private address needs `setpoint serve --allow-private 10.0.0.5/32`.
apiVersion: setpoint/v1
kind: Secret
metadata:
  name: database
spec:
  data:
    url: postgres://shop:change-me@10.0.0.5:5432/shop
---
apiVersion: setpoint/v1
kind: Service
metadata:
  name: postgres
spec:
  source:
    hosted: {}
  env:
    DATABASE_URL: {secretRef: {name: database, key: url}}
