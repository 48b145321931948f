# A Run with version=1.4.2 records the output {"version": "1.5.0"}.
apiVersion: setpoint/v1
kind: Template
metadata:
  name: {{name}}
spec:
  input:
    type: object
    required: [version]
    properties: {version: {type: string}}
  steps:
    - name: next
      action: {{name}}
      settings: {version: "${{ input.version }}", bump: minor}
