apiVersion: dns.example.com/v1
kind: Zone
metadata:
  name: shop
spec:
  server: http://127.0.0.1:8081
  apiKeyRef: {name: powerdns, key: api-key}
  name: shop.example.
  records:
    - {name: "@", type: NS, values: [ns1.shop.example.]}
    - {name: www, type: A, ttl: 300, values: [192.0.2.10, 192.0.2.11]}
