# The harness fills `notes` until the JSON is 1,024 bytes.
apiVersion: example.com/v1
kind: Widget
metadata:
  name: obj-00000000
  labels: {team: shop, stage: production}
spec:
  image: registry.example.com/shop/web:1.4.2
  replicas: 2
  tier: standard
  ports:
    - {name: http, port: 8080}
    - {name: metrics, port: 9090}
  env:
    LOG_LEVEL: info
    REGION: eu-west-1
    CACHE_URL: redis://cache.example.com:6379/0
    QUEUE_URL: amqp://queue.example.com:5672/orders
  notes: ""
