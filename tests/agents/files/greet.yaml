kind: Template
metadata: {name: greet, namespace: preview}
spec:
  input: {type: object, required: [who], properties: {who: {type: string}}}
  steps:
    - {name: ask, action: approval, settings: {message: "greet ${{ input.who }}"}}
    - name: store
      action: apply
      settings:
        object: {apiVersion: example.com/v1, kind: Widget, metadata: {name: "${{ input.who }}"}, spec: {}}
