apiVersion: setpoint/v1
kind: Definition
metadata:
  name: branches.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Branch
    plural: branches
    singular: branch
    categories: [paas]
  internal: true
  driverRef:
    name: paas-driver
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Branch, type: string, jsonPath: '.spec.repository.branch'}
        - {name: Commit, type: string, jsonPath: '.status.commit'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: The head of a branch that a Service follows.
          properties:
            spec:
              description: The branch to watch.
              properties:
                after:
                  description: >-
                    A Deploy's number. A change starts the watch anew, so the head is no older than
                    that Deploy.
                  minimum: 0
                  type: integer
                credentialsVersion:
                  description: The version of the credentials' Secret, so that a change starts the watch anew.
                  type: string
                file:
                  description: A file to read at each head.
                  type: string
                paths:
                  description: >-
                    Git pathspecs. A head that differs from `since` in none of them is reported as
                    `since`.
                  items:
                    type: string
                  type: array
                pushed:
                  description: The last push that a webhook told of. A change also starts the watch anew.
                  type: string
                repository:
                  description: The repository and its branch.
                  properties:
                    branch:
                      description: The repository's default branch when absent.
                      type: string
                    credentials:
                      description: The Secret that opens the repository, or the image that takes its place.
                      type: string
                    hosted:
                      description: A repository that is pushed to this installation, as its Service's NAME@UID.
                      type: string
                    url:
                      description: The git URL of a repository elsewhere.
                      type: string
                  type: object
                since:
                  description: The last head that was dealt with.
                  type: string
              required:
              - repository
              - after
              type: object
            status:
              description: What the branch points to.
              properties:
                branch:
                  description: The branch that the file was read from.
                  type: string
                commit:
                  description: The commit at the head.
                  type: string
                content:
                  description: The file's text, if the commit has it.
                  type: string
                read:
                  description: Identifies the spec and the commit that the file was read for.
                  type: string
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
