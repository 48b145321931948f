apiVersion: setpoint/v1
kind: Definition
metadata:
  name: jobs.setpoint
spec:
  group: setpoint
  scope: Namespaced
  names:
    kind: Job
    plural: jobs
    singular: job
    categories: [paas]
  recordOf:
    kind: Service
    field: service
  # A run of a cron service and a pre-deploy command take their Service's place.
  claims:
    limitedBy: quotas
    count: "spec.trigger == 'manual' && has(spec.command) && status.?phase.orValue('Pending') in ['Pending', 'Running'] ? 1 : 0"
    each:
      instances: "1"
      cpu: spec.?resources.?cpu.orValue('100m')
      memory: spec.?resources.?memory.orValue('128Mi')
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      selectableFields:
        - jsonPath: .spec.service
      additionalPrinterColumns:
        - {name: Service, type: string, jsonPath: '.spec.service'}
        - {name: Trigger, type: string, jsonPath: '.spec.trigger'}
        - {name: Phase, type: string, jsonPath: '.status.phase'}
        - {name: Exit, type: integer, jsonPath: '.status.exitCode'}
        - {name: Deploy, type: string, jsonPath: '.status.deploy'}
        - {name: Command, type: string, jsonPath: '.spec.command', priority: 1}
        - {name: Message, type: string, jsonPath: '.status.message', priority: 1}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      # Derived from the structs in ../kinds by its tests.
      schema:
        openAPIV3Schema:
          description: >-
            The record of one run of a command in a Service's artifact. Create one to run
            it.
          properties:
            spec:
              description: What was asked for. It cannot be changed.
              properties:
                command:
                  description: >-
                    A shell command, run in the app's folder. When absent, this is a run of a cron
                    service.
                  maxLength: 16384
                  minLength: 1
                  type: string
                resources:
                  description: What a one-off command may use. The Service's, unless given.
                  properties:
                    cpu:
                      description: >-
                        Cores, such as 0.5 or 500m. Past this it is slowed. When absent, only its
                        namespace's Quota holds it.
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: must be an amount such as 512Mi or 10Gi, or for CPU 0.5 or 500m
                        rule: >-
                          (type(self) == string || type(self) == int || type(self) == double) &&
                          string(self).matches('^([0-9]{1,18}([.][0-9]{1,9})?|[.][0-9]{1,9})(m|k|[MGT]|[KMGT]i)?$')
                    memory:
                      description: Bytes, such as 512Mi. Past this it is killed. 2Gi when absent.
                      x-kubernetes-preserve-unknown-fields: true
                      x-kubernetes-validations:
                      - message: must be an amount such as 512Mi or 10Gi, or for CPU 0.5 or 500m
                        rule: >-
                          (type(self) == string || type(self) == int || type(self) == double) &&
                          string(self).matches('^([0-9]{1,18}([.][0-9]{1,9})?|[.][0-9]{1,9})(m|k|[MGT]|[KMGT]i)?$')
                  type: object
                service:
                  description: The Service whose live artifact and environment it runs in.
                  maxLength: 63
                  minLength: 1
                  type: string
                timeoutSeconds:
                  default: 43200
                  description: How long the command may run.
                  maximum: 604800
                  minimum: 1
                  type: integer
                trigger:
                  default: manual
                  description: "What caused it: a request, a cron service's schedule, or a Deploy."
                  enum:
                  - manual
                  - schedule
                  - preDeploy
                  - afterFirstDeploy
                  type: string
              required:
              - service
              type: object
            status:
              description: How it went.
              properties:
                deploy:
                  description: The Deploy whose artifact and environment it has.
                  type: string
                exitCode:
                  description: 128 and the number, for a signal. Absent when the command did not end by itself.
                  type: integer
                finishedAt:
                  description: When it succeeded, failed or was canceled.
                  type: string
                message:
                  description: Why it is in this phase.
                  type: string
                number:
                  description: Its place among the Service's Jobs.
                  minimum: 0
                  type: integer
                phase:
                  description: >-
                    Succeeded, Failed and Canceled are final, and mean that nothing of it runs any
                    more.
                  enum:
                  - Pending
                  - Running
                  - Succeeded
                  - Failed
                  - Canceled
                  type: string
                reason:
                  description: One word for why it is in this phase.
                  type: string
                scheduledAt:
                  description: The tick of the schedule that it answers.
                  type: string
                startedAt:
                  description: When the command started.
                  type: string
              type: object
              x-kubernetes-preserve-unknown-fields: true
          required:
          - spec
          type: object
