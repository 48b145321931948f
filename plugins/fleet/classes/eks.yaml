# An EKS cluster with managed node groups in a VPC of its own, on the kinds of cluster-api-provider-aws.
apiVersion: setpoint/v1
kind: Composition
metadata:
  name: fleet-eks
spec:
  compositeTypeRef: {apiVersion: fleet.setpoint/v1, kind: FleetCluster}
  pipeline:
    - step: eks
      functionRef: {name: function-template}
      input:
        template: |
          {% set name, spec = composite.metadata.name, composite.spec %}
          {% set eks = spec.eks if spec.eks is defined else fail("this class needs spec.eks: name the provider's own in spec.compositionRef") %}
          {% set pool_version = observed | dig("assembly.status.summary.version", spec.version) %}
          {% set effects = dict(NoSchedule="no-schedule", PreferNoSchedule="prefer-no-schedule", NoExecute="no-execute") %}
          ---
          apiVersion: fleet.setpoint/v1
          kind: FleetCluster
          status: {{ observed | dig("assembly.status.summary", {}) }}
          ---
          apiVersion: fleet.setpoint/v1
          kind: ClusterAssembly
          metadata:
            name: {{ name }}
            annotations: {crossplane.io/composition-resource-name: assembly}
          spec:
            management: {{ spec.management }}
            version: {{ spec.version }}
            poolVersion: {{ pool_version }}
            addons: {{ spec.addons }}
            onboard: {{ spec.onboard }}
            providerPicksPatch: true
            infrastructure:
              apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
              kind: AWSManagedCluster
              spec: {}
            controlPlane:
              apiVersion: controlplane.cluster.x-k8s.io/v1beta2
              kind: AWSManagedControlPlane
              spec:
                eksClusterName: {{ name }}
                region: {{ eks.region }}
                identityRef: {{ eks.identityRef }}
            pools: {% if not spec.pools %}[]{% endif %}
              {% for pool in spec.pools %}
              {% set gpu_labels = {"fleet.setpoint/gpu": pool.gpus.type, "fleet.setpoint/gpu-count": pool.gpus.count | string} if pool.gpus is defined else {} %}
              {% set labels = dict(pool.labels, **dict(gpu_labels, **{"fleet.setpoint/pool": pool.name})) %}
              {% set taints = pool.taints + ([dict(key="nvidia.com/gpu", value="present", effect="NoSchedule")] if gpu_labels else []) %}
              - name: {{ pool.name }}
                replicas: {{ pool.replicas }}
                holdsState: {{ pool.holdsState }}
                {# The provider's default is Amazon Linux 2. #}
                {% set ami = pool.eks.amiType | default("AL2023_x86_64_NVIDIA" if gpu_labels else "AL2023_x86_64_STANDARD") %}
                replaceOn: {{ dict(pool.eks, amiType=ami) }}
                infrastructure:
                  apiVersion: infrastructure.cluster.x-k8s.io/v1beta2
                  kind: AWSManagedMachinePool
                  spec:
                    instanceType: {{ pool.eks.instanceType }}
                    amiType: {{ ami }}
                    diskSize: {{ pool.eks.diskSizeGb }}
                    capacityType: {{ "spot" if pool.eks.spot else "onDemand" }}
                    {% if pool.eks.zones is defined %}
                    availabilityZones: {{ pool.eks.zones }}
                    {% endif %}
                    scaling: {minSize: 0, maxSize: {{ [pool.replicas, 1] | max }}}
                    updateConfig: {maxUnavailable: 1}
                    nodeRepairConfig: {enabled: true}
                    labels: {{ labels }}
                    {% if taints %}
                    taints: [{% for taint in taints %}{{ dict(taint, effect=effects[taint.effect]) }}, {% endfor %}]
                    {% endif %}
              {% endfor %}
