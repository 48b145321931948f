apiVersion: apps/v1
kind: Deployment
metadata:
  name: obj-00000000
spec:
  replicas: 2
  selector:
    matchLabels: {app: obj-00000000}
  template:
    metadata:
      labels: {app: obj-00000000}
    spec:
      containers:
        - {name: web, image: "registry.example.com/shop/web:1.4.2"}
