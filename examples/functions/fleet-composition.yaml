apiVersion: setpoint/v1
kind: Composition
metadata: {name: fleet}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: Fleet}
  pipeline:
    - step: entries
      functionRef: {name: function-template}
      input:
        template: |
          {% for n in range(composite.spec.size) %}
          ---
          apiVersion: example.com/v1
          kind: Entry
          metadata:
            name: {{ composite.metadata.name }}-{{ n }}
            annotations:
              crossplane.io/composition-resource-name: entry-{{ n }}
          spec:
            note: {{ composite.spec.note | default("none given") }}
            ttl: {{ 60 * (n + 1) }}
          {% endfor %}
          ---
          apiVersion: example.com/v1
          kind: Fleet
          status:
            stored: {{ observed | length }}
    - step: ready
      functionRef: {name: function-auto-ready}
