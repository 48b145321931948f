apiVersion: setpoint/v1
kind: Definition
metadata:
  name: clusters.setpoint
spec:
  group: setpoint
  scope: Cluster
  hidden: true
  names:
    kind: Cluster
    plural: clusters
    singular: cluster
  driverRef:
    name: kubernetes-driver
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Version, type: string, jsonPath: '.status.version'}
        - {name: Nodes, type: integer, jsonPath: '.status.readyNodes'}
        - {name: GPUs, type: integer, jsonPath: '.status.capacity.gpus'}
        - {name: Age, type: date, jsonPath: '.metadata.creationTimestamp'}
      schema:
        openAPIV3Schema:
          description: A Kubernetes cluster that exists. Deleting this object changes nothing in it.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [kubeconfig]
              properties:
                kubeconfig:
                  type: object
                  required: [secretRef]
                  properties:
                    secretRef:
                      description: The Secret that holds the kubeconfig, with its certificates and credentials embedded.
                      type: object
                      required: [namespace, name]
                      properties:
                        namespace: {type: string, pattern: '^[a-z0-9-]{1,63}$'}
                        name: {type: string, minLength: 1, maxLength: 253}
                        key: {type: string, minLength: 1, default: kubeconfig}
                    context:
                      description: In place of the kubeconfig's current-context.
                      type: string
                      minLength: 1
            status:
              description: While the cluster is not ready, these fields are as they were last seen.
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                version: {type: string}
                nodeCount: {type: integer}
                readyNodes: {type: integer}
                capacity:
                  description: What is allocatable on the nodes that are ready and schedulable.
                  type: object
                  properties:
                    cpuMillis: {type: integer}
                    memoryBytes: {type: integer}
                    pods: {type: integer}
                    gpus: {type: integer}
                nodes:
                  description: The first 500 by name.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      ready: {type: boolean}
                      schedulable: {type: boolean}
                      version: {type: string}
                      internalIP: {type: string}
                      externalIP: {type: string}
                      cpuMillis: {type: integer}
                      memoryBytes: {type: integer}
                      pods: {type: integer}
                      gpus: {type: integer}
