# A regional GKE cluster, on the kinds of cluster-api-provider-gcp.
apiVersion: setpoint/v1
kind: Composition
metadata:
  name: fleet-gke
spec:
  compositeTypeRef: {apiVersion: fleet.setpoint/v1, kind: FleetCluster}
  pipeline:
    - step: gke
      functionRef: {name: function-template}
      input:
        template: |
          {% set name, spec = composite.metadata.name, composite.spec %}
          {% set gke = spec.gke if spec.gke is defined else fail("this class needs spec.gke: name the provider's own in spec.compositionRef") %}
          {% set pool_version = observed | dig("assembly.status.summary.version", spec.version) %}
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
            infrastructure:
              apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
              kind: GCPManagedCluster
              spec:
                project: {{ gke.project }}
                region: {{ gke.region }}
                network: {name: {{ gke.network }}}
                {% if gke.credentialsSecret is defined %}
                credentialsRef: {name: {{ gke.credentialsSecret }}, namespace: {{ spec.management.namespace }}}
                {% endif %}
            controlPlane:
              apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
              kind: GCPManagedControlPlane
              spec:
                clusterName: {{ name }}
                project: {{ gke.project }}
                location: {{ gke.region }}
            pools: {% if not spec.pools %}[]{% endif %}
              {% for pool in spec.pools %}
              {% set gpu_labels = {"fleet.setpoint/gpu": pool.gpus.type, "fleet.setpoint/gpu-count": pool.gpus.count | string} if pool.gpus is defined else {} %}
              {% set labels = dict(pool.labels, **dict(gpu_labels, **{"fleet.setpoint/pool": pool.name})) %}
              {% set taints = pool.taints + ([dict(key="nvidia.com/gpu", value="present", effect="NoSchedule")] if gpu_labels else []) %}
              - name: {{ pool.name }}
                replicas: {{ pool.replicas }}
                holdsState: {{ pool.holdsState }}
                replaceOn: {{ pool.gke }}
                infrastructure:
                  apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
                  kind: GCPManagedMachinePool
                  spec:
                    machineType: {{ pool.gke.machineType }}
                    diskSizeGb: {{ pool.gke.diskSizeGb }}
                    {% if pool.gke.zones is defined %}
                    nodeLocations: {{ pool.gke.zones }}
                    {% endif %}
                    # Left alone, the provider ignores replicas and scales between 0 and 1.
                    scaling: {enableAutoscaling: false}
                    management: {autoRepair: true, autoUpgrade: false}
                    kubernetesLabels: {{ labels }}
                    {% if taints %}
                    kubernetesTaints: {{ taints }}
                    {% endif %}
              {% endfor %}
