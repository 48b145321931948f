apiVersion: apiextensions.crossplane.io/v1beta1
kind: EnvironmentConfig
metadata:
  name: test
  labels: {stage: test}
data:
  domain: test.example.com
