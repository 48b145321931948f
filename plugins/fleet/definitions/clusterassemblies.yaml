apiVersion: setpoint/v1
kind: Definition
metadata:
  name: clusterassemblies.fleet.setpoint
spec:
  group: fleet.setpoint
  scope: Cluster
  names: {kind: ClusterAssembly, plural: clusterassemblies, singular: clusterassembly}
  internal: true
  holdsState: true
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          description: A provider's objects for one cluster, as a class gives them. It adds Cluster API's own, and their life cycle.
          type: object
          required: [spec]
          properties:
            spec:
              type: object
              required: [management, version, poolVersion, infrastructure, controlPlane, pools]
              x-kubernetes-validations:
                - rule: self.infrastructure.kind == oldSelf.infrastructure.kind && self.controlPlane.kind == oldSelf.controlPlane.kind
                  message: a cluster cannot move to another provider
                - rule: self.pools.all(pool, has(pool.bootstrap) == has(self.machines))
                  message: with machines each pool needs a bootstrap, and without them it takes none
              properties:
                management:
                  type: object
                  required: [cluster, namespace]
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: cannot be changed}
                  properties:
                    cluster: {type: string}
                    namespace: {type: string}
                version: {type: string, description: Of the control plane.}
                poolVersion: {type: string, description: 'Of the pools: status.summary.version, once there is one.'}
                providerPicksPatch: {type: boolean, default: false, description: Only minor versions are compared.}
                clusterNetwork: &any {type: object, x-kubernetes-preserve-unknown-fields: true}
                addons: {type: array, default: [], items: *any}
                onboard:
                  type: object
                  default: {}
                  properties:
                    labels: {type: object, default: {}, additionalProperties: {type: string}}
                    spec: {type: object, default: {}, x-kubernetes-preserve-unknown-fields: true}
                infrastructure: &object
                  type: object
                  required: [apiVersion, kind, spec]
                  properties:
                    apiVersion: {type: string}
                    kind: {type: string}
                    annotations: {type: object, default: {}, additionalProperties: {type: string}}
                    spec: *any
                controlPlane: *object
                machines:
                  description: Given when Cluster API runs each machine. Pools are then MachineDeployments, and otherwise MachinePools.
                  type: object
                  required: [controlPlane, surge, drainTimeoutSeconds, startupSeconds, unhealthySeconds]
                  properties:
                    controlPlane: *object
                    remediation: *object
                    surge: {type: boolean}
                    drainTimeoutSeconds: {type: integer}
                    startupSeconds: {type: integer}
                    unhealthySeconds: {type: integer}
                pools:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name, replicas, holdsState, infrastructure]
                    properties:
                      name: {type: string}
                      replicas: {type: integer}
                      holdsState: {type: boolean}
                      infrastructure: *object
                      bootstrap: *object
                      replaceOn:
                        description: What the provider cannot change in a pool. When it differs, a new pool takes over.
                        type: object
                        default: {}
                        x-kubernetes-preserve-unknown-fields: true
