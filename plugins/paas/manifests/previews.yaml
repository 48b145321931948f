apiVersion: setpoint/v1
kind: Definition
metadata:
  name: previews.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Preview
    plural: previews
    singular: preview
    categories: [paas]
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Service, type: string, jsonPath: '.spec.service'}
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: URL, type: string, jsonPath: '.status.url'}
        - {name: Expires, type: string, jsonPath: '.status.expiresAt'}
        - {name: Commit, type: string, jsonPath: '.status.commit', priority: 1}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: A short-lived copy of a Service, for a branch or a pull request.
          properties:
            metadata:
              properties:
                name:
                  maxLength: 63
                  pattern: ^[a-z0-9]([-a-z0-9]*[a-z0-9])?$
                  type: string
              type: object
            spec:
              description: What to preview.
              properties:
                approvedCommit:
                  description: The commit of a fork that a member has agreed to run.
                  pattern: ^[0-9a-f]{7,64}$
                  type: string
                branch:
                  description: The branch to follow. The Preview ends when it is deleted.
                  maxLength: 255
                  minLength: 1
                  type: string
                commit:
                  description: The commit to run, in place of the branch's head.
                  pattern: ^[0-9a-f]{7,64}$
                  type: string
                image:
                  description: The image to run, for a Service that runs one.
                  maxLength: 512
                  minLength: 1
                  type: string
                pullRequest:
                  description: The pull request that it is for.
                  properties:
                    branch:
                      description: The branch that it proposes.
                      maxLength: 1024
                      type: string
                    closed:
                      default: false
                      description: It was closed or merged.
                      type: boolean
                    fork:
                      default: false
                      description: It comes from another repository, so only approvedCommit runs.
                      type: boolean
                    number:
                      default: 0
                      description: Its number at the forge.
                      minimum: 0
                      type: integer
                    updatedAt:
                      default: 0
                      description: When the forge last changed it, in seconds since 1970. Older news is ignored.
                      type: integer
                  type: object
                service:
                  description: The Service to copy.
                  maxLength: 63
                  minLength: 1
                  type: string
              required:
              - service
              type: object
              x-kubernetes-validations:
              - message: set branch, commit or image
                rule: has(self.branch) || has(self.commit) || has(self.image)
              - message: a pull request needs its commit
                rule: "!has(self.pullRequest) || has(self.commit)"
            status:
              description: Where the copy is, and for how long.
              properties:
                commit:
                  description: The newest commit that is known.
                  type: string
                ended:
                  description: It is over, and is being deleted.
                  type: boolean
                expiresAt:
                  description: When it ends, unless a commit comes first.
                  type: string
                generation:
                  description: The generation that last renewed it.
                  minimum: 0
                  type: integer
                renewed:
                  description: When its time began, in milliseconds since 1970.
                  minimum: 0
                  type: integer
                serviceUid:
                  description: The uid of the Service that it copies.
                  type: string
                url:
                  description: Where the copy answers.
                  type: string
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
