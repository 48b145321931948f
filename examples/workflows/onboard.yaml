# Onboards a customer: an approval, a namespace, an account in a billing system, its key, and the plan's limit.
# It makes a Namespace, so an administrator runs it. The `http` plugin needs the grant http=billing.example.com.
#
#   setpoint apply -f onboard.yaml
#   setpoint run onboard customer=acme email=ops@acme.example plan=team --dry-run
apiVersion: setpoint/v1
kind: Definition
metadata: {name: tiers.example.com}
spec:
  group: example.com
  names: {kind: Tier, plural: tiers}
  versions: [{name: v1}]
---
{apiVersion: example.com/v1, kind: Tier, metadata: {name: free}}
---
{apiVersion: example.com/v1, kind: Tier, metadata: {name: team}}
---
apiVersion: setpoint/v1
kind: Secret
metadata: {name: billing}
spec: {data: {token: replace-with-your-token}}
---
apiVersion: setpoint/v1
kind: Template
metadata: {name: onboard}
spec:
  description: Give a new customer an account and a namespace
  input:
    type: object
    required: [customer, email]
    properties:
      customer: {type: string, pattern: "^[a-z][a-z0-9-]{1,40}$"}
      email: {type: string, format: email}
      plan: {type: string, default: free}
  choices:
    plan: {apiVersion: example.com/v1, kind: Tier}
  steps:
    - name: agree
      action: approval
      settings:
        message: Onboard ${{ input.customer }} on the ${{ input.plan }} plan?

    - name: tenant
      action: apply
      settings:
        object:
          apiVersion: setpoint/v1
          kind: Namespace
          metadata: {name: "${{ input.customer }}", labels: {plan: "${{ input.plan }}"}}

    - name: account
      action: http
      settings:
        method: PUT
        url: https://billing.example.com/accounts/${{ input.customer }}
        secretHeaders:
          authorization: {prefix: "Bearer ", name: billing, key: token}
        body: {email: "${{ input.email }}", plan: "${{ input.plan }}"}
        idempotent: true

    # What goes into a Secret is masked in the record, also in the output that it came from.
    - name: key
      action: apply
      settings:
        object:
          apiVersion: setpoint/v1
          kind: Secret
          metadata: {name: billing, namespace: "${{ input.customer }}"}
          spec: {data: {key: "${{ steps.account.body.apiKey }}"}}

    - name: limit
      action: apply
      settings:
        object:
          apiVersion: setpoint/v1
          kind: Guard
          metadata: {name: plan, namespace: "${{ input.customer }}"}
          spec:
            pluginRef: {name: cel}
            match: {kinds: [Service]}
            settings:
              rules:
                - expression: "object.spec.replicas <= ${{ input.plan == 'free' ? 1 : 10 }}"
                  message: the plan allows no more replicas

    - name: enforced
      action: wait
      settings: {kind: Guard, name: plan, namespace: "${{ input.customer }}"}
