apiVersion: setpoint/v1
kind: Definition
metadata:
  name: fleetclusters.fleet.setpoint
spec:
  group: fleet.setpoint
  scope: Cluster
  names: {kind: FleetCluster, plural: fleetclusters, singular: fleetcluster}
  holdsState: true
  versions:
    - name: v1
      served: true
      storage: true
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Class, type: string, jsonPath: .spec.compositionRef.name}
        - {name: Phase, type: string, jsonPath: .status.phase}
        - {name: Version, type: string, jsonPath: .status.version}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
      schema:
        openAPIV3Schema:
          description: A Kubernetes cluster that Cluster API makes. It is onboarded as the Cluster of the same name.
          type: object
          required: [spec]
          x-kubernetes-validations:
            - rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,28}[a-z0-9])?$')
              message: the name must start with a letter, and have at most 30 lower-case letters, digits and hyphens
            - rule: "!has(self.spec.gke) || self.spec.pools.all(pool, size(self.metadata.name) + size(pool.name) <= 32)"
              fieldPath: .spec.pools
              message: on GKE, the names of the cluster and of a pool have at most 32 characters together
            - rule: >-
                !has(oldSelf.status) || !has(oldSelf.status.version) ||
                semver(self.spec.version.substring(1)).minor() <= semver(oldSelf.status.version.substring(1)).minor() + 1
              fieldPath: .spec.version
              messageExpression: "'the control plane runs %s, and goes up one minor version at a time'.format([oldSelf.status.version])"
          properties:
            status:
              type: object
              x-kubernetes-preserve-unknown-fields: true
              properties:
                version: {type: string, description: The last spec.version that the whole control plane reached.}
            spec:
              type: object
              required: [compositionRef, management, version, pools]
              x-kubernetes-validations:
                - rule: "[has(self.hetzner), has(self.gke), has(self.eks)].filter(given, given).size() == 1"
                  message: give one of hetzner, gke and eks
                - rule: has(self.hetzner) == has(oldSelf.hetzner) && has(self.gke) == has(oldSelf.gke)
                  message: a cluster cannot move to another provider
                - rule: >-
                    self.pools.all(pool,
                    has(pool.hetzner) == has(self.hetzner) && has(pool.gke) == has(self.gke) && has(pool.eks) == has(self.eks))
                  fieldPath: .pools
                  message: each pool needs the block of the cluster's provider, and no other
                - rule: "!has(self.gke) || size(self.pools) > 0"
                  fieldPath: .pools
                  message: GKE needs at least one pool
              properties:
                management:
                  description: Where Cluster API and the provider run.
                  type: object
                  required: [cluster]
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: cannot be changed}
                  properties:
                    cluster: {type: string, format: k8s-long-name, description: The name of a Cluster.}
                    namespace:
                      description: A namespace that exists there, with the provider's credentials.
                      type: string
                      format: k8s-short-name
                      default: default
                version:
                  description: Of Kubernetes, such as v1.34.3.
                  type: string
                  pattern: '^v1\.[1-9][0-9]\.(0|[1-9][0-9]?)$'
                  x-kubernetes-validations:
                    - rule: "!isSemver(self.substring(1)) || semver(self.substring(1)).minor() >= semver(oldSelf.substring(1)).minor()"
                      message: cannot go back to an earlier minor version
                addons:
                  description: ConfigMaps and Secrets in the management namespace, whose manifests Cluster API applies to the new cluster.
                  type: array
                  default: []
                  maxItems: 100
                  items:
                    type: object
                    required: [name]
                    properties:
                      kind: {type: string, enum: [ConfigMap, Secret], default: ConfigMap}
                      name: {type: string, format: k8s-long-name}
                onboard:
                  description: What the Cluster gets beside its kubeconfig.
                  type: object
                  default: {}
                  properties:
                    labels: {type: object, default: {}, additionalProperties: {type: string}}
                    spec:
                      type: object
                      default: {}
                      x-kubernetes-preserve-unknown-fields: true
                hetzner:
                  type: object
                  required: [region, controlPlane]
                  properties:
                    region:
                      description: Of the load balancer in front of the API servers.
                      type: string
                      enum: [fsn1, nbg1, hel1]
                      x-kubernetes-validations:
                        - {rule: self == oldSelf, message: cannot be changed}
                    controlPlane:
                      type: object
                      required: [hostSelector]
                      properties:
                        replicas: {type: integer, enum: [1, 3, 5, 7], default: 3}
                        hostSelector: &hostSelector
                          description: Labels of the HetznerBareMetalHosts to use.
                          type: object
                          minProperties: 1
                          additionalProperties: {type: string}
                        raid: &raid
                          description: Mirrors the root file system over the disks in the host's rootDeviceHints.raid.
                          type: boolean
                          default: false
                    credentialsSecret:
                      description: Has the keys hcloud, robot-user and robot-password.
                      type: string
                      format: k8s-long-name
                      default: hetzner
                    sshSecret:
                      description: Has the keys sshkey-name, ssh-publickey and ssh-privatekey.
                      type: string
                      format: k8s-long-name
                      default: robot-ssh
                    image:
                      description: The path of an Ubuntu image in the rescue system.
                      type: string
                      default: /root/.oldroot/nfs/images/Ubuntu-2404-noble-amd64-base.tar.zst
                    podCidr:
                      type: string
                      format: cidr
                      default: 10.244.0.0/16
                      x-kubernetes-validations:
                        - {rule: self == oldSelf, message: cannot be changed}
                    spareHosts:
                      description: Each selector matches a free host, so a new machine can join before an old one leaves.
                      type: boolean
                      default: false
                    drainTimeoutSeconds:
                      description: How long a leaving machine waits for its pods. 0 is for ever.
                      type: integer
                      format: int32
                      minimum: 0
                      default: 600
                    unhealthySeconds:
                      description: How long a node may be unready before it counts as sick.
                      type: integer
                      format: int32
                      minimum: 30
                      default: 300
                gke:
                  type: object
                  required: [project, region]
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: cannot be changed}
                  properties:
                    project: {type: string, minLength: 1}
                    region: {type: string, pattern: '^[a-z]+-[a-z]+[0-9]+$', description: 'Such as europe-west4, and not a zone.'}
                    network: {type: string, minLength: 1, default: default}
                    credentialsSecret:
                      description: Has a service account's key in credentials. Without it, the provider's own are used.
                      type: string
                      format: k8s-long-name
                eks:
                  type: object
                  required: [region]
                  x-kubernetes-validations:
                    - {rule: self == oldSelf, message: cannot be changed}
                  properties:
                    region: {type: string, minLength: 1}
                    identityRef:
                      type: object
                      default: {kind: AWSClusterControllerIdentity, name: default}
                      required: [kind, name]
                      properties:
                        kind:
                          type: string
                          enum: [AWSClusterControllerIdentity, AWSClusterRoleIdentity, AWSClusterStaticIdentity]
                        name: {type: string, minLength: 1}
                pools:
                  type: array
                  maxItems: 32
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [name]
                  items:
                    type: object
                    required: [name]
                    x-kubernetes-validations:
                      - rule: "!has(self.gke) || self.replicas % (has(self.gke.zones) ? size(self.gke.zones) : 3) == 0"
                        fieldPath: .replicas
                        message: must be a multiple of the number of gke.zones, or of 3 without them
                      - rule: "!has(self.gke) || !has(self.gpus) || self.gke.machineType.matches('^[ag][0-9]')"
                        fieldPath: .gke.machineType
                        message: must have its GPUs built in, as the A and G series do, since the provider cannot attach any
                    properties:
                      name: {type: string, maxLength: 20, format: k8s-short-name}
                      replicas: {type: integer, minimum: 0, maximum: 1000, default: 1}
                      holdsState:
                        description: Whether removing or replacing the pool waits until someone applies its plan.
                        type: boolean
                        default: true
                      labels:
                        description: Of its nodes.
                        type: object
                        default: {}
                        maxProperties: 50
                        additionalProperties: {type: string}
                        x-kubernetes-validations:
                          - rule: >-
                              self.all(key, !format.qualifiedName().validate(key).hasValue() &&
                              !format.labelValue().validate(self[key]).hasValue())
                            message: must be valid Kubernetes labels
                          - rule: self.all(key, !key.matches('(^|[.])(kubernetes[.]io|k8s[.]io|fleet[.]setpoint)/'))
                            message: the domains kubernetes.io, k8s.io and fleet.setpoint are reserved
                      taints:
                        type: array
                        default: []
                        maxItems: 20
                        x-kubernetes-list-type: map
                        x-kubernetes-list-map-keys: [key, effect]
                        items:
                          type: object
                          required: [key]
                          properties:
                            key:
                              type: string
                              x-kubernetes-validations:
                                - {rule: "!format.qualifiedName().validate(self).hasValue()", message: must be a valid label key}
                                - {rule: self != 'nvidia.com/gpu', message: is set by gpus}
                            value:
                              type: string
                              maxLength: 63
                              pattern: '^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$'
                              default: ""
                            effect: {type: string, enum: [NoSchedule, PreferNoSchedule, NoExecute], default: NoSchedule}
                      gpus:
                        description: The NVIDIA GPUs that each of its machines has.
                        type: object
                        required: [type]
                        properties:
                          type: {type: string, format: k8s-short-name, description: Such as l4 or h100.}
                          count: {type: integer, minimum: 1, maximum: 64, default: 1}
                      hetzner:
                        type: object
                        required: [hostSelector]
                        properties:
                          hostSelector: *hostSelector
                          raid: *raid
                      gke:
                        type: object
                        required: [machineType]
                        properties:
                          machineType: {type: string, minLength: 1}
                          diskSizeGb: &diskSize {type: integer, minimum: 20, maximum: 16384, default: 100}
                          zones: &zones
                            type: array
                            minItems: 1
                            x-kubernetes-list-type: set
                            items: {type: string, minLength: 1}
                      eks:
                        type: object
                        required: [instanceType]
                        properties:
                          instanceType: {type: string, minLength: 1}
                          diskSizeGb: *diskSize
                          zones: *zones
                          spot: {type: boolean, default: false}
                          amiType:
                            description: By default AL2023_x86_64_STANDARD, or AL2023_x86_64_NVIDIA with gpus.
                            type: string
