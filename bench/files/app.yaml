apiVersion: example.com/v1
kind: App
metadata:
  name: obj-00000000
spec:
  image: registry.example.com/shop/web:1.4.2
  replicas: 2
