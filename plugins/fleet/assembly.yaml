# What all classes share. Children are created in this order, and deleted in the reverse:
#
#   namespace, templates, Cluster API's Cluster, control plane and infrastructure, pools, kubeconfig, Cluster
#
# What Cluster API deletes itself is an orphan that is let go of first. Otherwise its repair would bring it back.
apiVersion: setpoint/v1
kind: Composition
metadata:
  name: fleet-assembly
spec:
  compositeTypeRef: {apiVersion: fleet.setpoint/v1, kind: ClusterAssembly}
  pipeline:
    - step: objects
      functionRef: {name: function-template}
      input:
        template: |
          {% set name, spec = composite.metadata.name, composite.spec %}
          {% set machines = spec.machines | default(none) %}
          {% set core = "cluster.x-k8s.io/v1beta2" %}
          {% set made = namespace(pools=[]) %}

          {# A KubernetesObject, up to its manifest's spec. `part` is the pool or control plane that it is replaced in. #}
          {% macro remote(id, object, after, orphan=false, state=false, part="") %}
          ---
          apiVersion: setpoint/v1
          kind: KubernetesObject
          metadata:
            name: {{ id }}
            namespace: fleet-{{ name }}
            annotations:
              crossplane.io/composition-resource-name: {{ id }}
              setpoint/depends-on: {{ after }}
              # Cluster API needs all of them before any is ready, so being applied is enough for the next.
              setpoint/ready: {{ id in observed and observed[id] | dig("status.manifest") is defined }}
              {% if orphan %}
              setpoint/orphan: "true"
              {% endif %}
              setpoint/holds-state: "{{ state }}"
              fleet.setpoint/part: {{ part }}
          spec:
            cluster: {{ spec.management.cluster }}
            manifest:
              apiVersion: {{ object.apiVersion }}
              kind: {{ object.kind }}
              metadata:
                name: {{ object.name }}
                namespace: {{ spec.management.namespace }}
                labels: {cluster.x-k8s.io/cluster-name: {{ name }}}
                {% if object.annotations | default({}) %}
                annotations: {{ object.annotations }}
                {% endif %}
          {% endmacro %}

          {% macro ref(object) %}{apiGroup: {{ object.apiVersion | split("/") | first }}, kind: {{ object.kind }}, name: {{ object.name }}}{% endmacro %}

          {% macro health(id, of, selector, replicas, after, remediation=none) %}
          {{ remote(id, dict(apiVersion=core, kind="MachineHealthCheck", name=of), after) }}
              spec:
                clusterName: {{ name }}
                selector: {matchLabels: {{ selector }}}
                checks:
                  nodeStartupTimeoutSeconds: {{ machines.startupSeconds }}
                  unhealthyNodeConditions:
                    - {type: Ready, status: "False", timeoutSeconds: {{ machines.unhealthySeconds }}}
                    - {type: Ready, status: Unknown, timeoutSeconds: {{ machines.unhealthySeconds }}}
                remediation:
                  # When more are sick at once, the cause is not in the machines.
                  triggerIf: {unhealthyLessThanOrEqualTo: {{ [1, replicas * 2 // 5] | max }}}
                  {% if remediation %}
                  templateRef: {apiVersion: {{ remediation.apiVersion }}, kind: {{ remediation.kind }}, name: {{ remediation.name }}}
                  {% endif %}
          {% endmacro %}

          ---
          # The kubeconfig is an administrator's, so it gets a namespace that no tenant has.
          apiVersion: setpoint/v1
          kind: Namespace
          metadata:
            name: fleet-{{ name }}
            annotations:
              crossplane.io/composition-resource-name: namespace
              # It takes objects only once it is stored.
              setpoint/ready: {{ "namespace" in observed }}

          {% set infrastructure = dict(spec.infrastructure, name=name) %}
          {% set plane = dict(spec.controlPlane, name=name ~ "-control-plane") %}

          {# A template cannot be changed, so its name follows its content. The new name starts a rollout. #}
          {% if machines %}
          {% set hash = (machines.controlPlane | sha256)[:6] %}
          {% set plane_machine = dict(machines.controlPlane, name=plane.name ~ "-" ~ hash) %}
          {{ remote("control-plane-machine-" ~ hash, plane_machine, ["namespace"], part="(control plane)") }}
              spec: {{ plane_machine.spec }}
          {% endif %}
          {% set remediation = dict(machines.remediation, name=name) if machines and machines.remediation is defined else none %}
          {% if remediation %}
          {{ remote("remediation", remediation, ["namespace"]) }}
              spec: {{ remediation.spec }}
          {% endif %}

          {{ remote("cluster", dict(apiVersion=core, kind="Cluster", name=name), ["namespace"] + (["control-plane-machine-" ~ hash] if machines else []), state=true) }}
              spec:
                infrastructureRef: {{ ref(infrastructure) }}
                controlPlaneRef: {{ ref(plane) }}
                {% if spec.clusterNetwork is defined %}
                clusterNetwork: {{ spec.clusterNetwork }}
                {% endif %}

          {{ remote("infrastructure", infrastructure, ["cluster"], orphan=true, state=true) }}
              spec: {{ infrastructure.spec }}

          {{ remote("control-plane", plane, ["cluster"], orphan=true, state=true) }}
              spec:
                <<: {{ plane.spec }}
                version: {{ spec.version }}
                {% if machines %}
                machineTemplate:
                  spec:
                    infrastructureRef: {{ ref(plane_machine) }}
                    deletion: {nodeDrainTimeoutSeconds: {{ machines.drainTimeoutSeconds }}}
                rollout:
                  strategy:
                    type: RollingUpdate
                    # One member of etcd cannot leave before the next has joined.
                    rollingUpdate: {maxSurge: {{ 1 if machines.surge or plane.spec.replicas < 3 else 0 }}}
          {# With no remediation template the control plane replaces the machine itself, and minds etcd's quorum. #}
          {{ health("control-plane-health", plane.name, {"cluster.x-k8s.io/control-plane": ""}, plane.spec.replicas, ["control-plane"]) }}
                {% endif %}

          {% if spec.addons %}
          {{ remote("addons", dict(apiVersion="addons." ~ core, kind="ClusterResourceSet", name=name), ["cluster"]) }}
              spec:
                clusterSelector: {matchLabels: {cluster.x-k8s.io/cluster-name: {{ name }}}}
                strategy: Reconcile
                resources: {{ spec.addons }}
          {% endif %}

          {% for pool in spec.pools %}
          {# The hash also keeps the pool b-c of the cluster a apart from the pool c of a-b. #}
          {% set tag = pool.name ~ "-" ~ ([name, pool.replaceOn] | sha256)[:6] %}
          {% set id, own = "pool-" ~ tag, name ~ "-" ~ tag %}
          {% set made.pools = made.pools + [dict(name=pool.name, id=id)] %}
          {% if machines %}
          {% set machine_tag, bootstrap_tag = tag ~ "-" ~ (pool.infrastructure | sha256)[:6], tag ~ "-" ~ (pool.bootstrap | sha256)[:6] %}
          {% set machine = dict(pool.infrastructure, name=name ~ "-" ~ machine_tag) %}
          {% set bootstrap = dict(pool.bootstrap, name=name ~ "-" ~ bootstrap_tag) %}
          {% set selector = {"cluster.x-k8s.io/cluster-name": name, "cluster.x-k8s.io/deployment-name": own} %}
          {{ remote("machine-" ~ machine_tag, machine, ["cluster"], part=pool.name) }}
              spec: {{ machine.spec }}
          {{ remote("bootstrap-" ~ bootstrap_tag, bootstrap, ["cluster"], part=pool.name) }}
              spec: {{ bootstrap.spec }}
          {% set after = ["control-plane", "machine-" ~ machine_tag, "bootstrap-" ~ bootstrap_tag] %}
          {{ remote(id, dict(apiVersion=core, kind="MachineDeployment", name=own), after, state=pool.holdsState, part=pool.name) }}
              spec:
                clusterName: {{ name }}
                replicas: {{ pool.replicas }}
                selector: {matchLabels: {{ selector }}}
                rollout:
                  strategy:
                    type: RollingUpdate
                    rollingUpdate: {{ dict(maxSurge=1, maxUnavailable=0) if machines.surge else dict(maxSurge=0, maxUnavailable=1) }}
                template:
                  metadata: {labels: {{ selector }}}
                  spec:
                    clusterName: {{ name }}
                    version: {{ spec.poolVersion }}
                    bootstrap: {configRef: {{ ref(bootstrap) }}}
                    infrastructureRef: {{ ref(machine) }}
                    deletion: {nodeDrainTimeoutSeconds: {{ machines.drainTimeoutSeconds }}}
          {{ health("health-" ~ tag, own, selector, pool.replicas, [id] + (["remediation"] if remediation else []), remediation) }}
          {% else %}
          {% set managed = dict(pool.infrastructure, name=own) %}
          {{ remote(id, dict(apiVersion=core, kind="MachinePool", name=own), ["control-plane"], state=pool.holdsState, part=pool.name) }}
              spec:
                clusterName: {{ name }}
                replicas: {{ pool.replicas }}
                template:
                  spec:
                    clusterName: {{ name }}
                    version: {{ spec.poolVersion }}
                    bootstrap: {dataSecretName: ""}
                    infrastructureRef: {{ ref(managed) }}
          {{ remote("managed-" ~ tag, managed, [id], orphan=true, part=pool.name) }}
              spec: {{ managed.spec }}
          {% endif %}
          {% endfor %}
          ---
          apiVersion: template.setpoint/v1
          kind: Context
          data: {pools: {{ made.pools }}}

    # Reads Cluster API's status. A part is settled when Cluster API has seen what is wanted of it now, and has done it.
    - step: progress
      functionRef: {name: function-template}
      input:
        template: |
          {% set spec = composite.spec %}
          {% set places = 2 if spec.providerPicksPatch else 3 %}
          {% set found = namespace(parts={}) %}

          {% for part in [dict(name="(control plane)", id="control-plane")] + context.pools %}
          {% set wanted = desired[part.id].spec.manifest %}
          {% set stored = observed[part.id] | default({}) %}
          {% set status = stored | dig("status.manifest.status", {}) %}
          {% set generation = stored | dig("status.manifest.metadata.generation", 0) %}
          {% set is_plane = part.id == "control-plane" %}

          {# The controllers of GKE's and EKS's control planes report no generation. #}
          {% set is_seen = status and stored.spec.manifest == wanted
            and stored.status.observedGeneration == stored.metadata.generation
            and status.observedGeneration | default(generation if is_plane else 0) == generation %}

          {% set floor = ((spec.version if is_plane else spec.poolVersion)[1:] | split(".") | map("int") | list)[:places] | list %}
          {% set versions = status.versions | default([]) | map(attribute="version") | list + ([status.version | default("0") or "0"] if is_plane else []) %}
          {% set behind = namespace(any=false) %}
          {% for version in versions %}
          {# Such as v1.34.3, 1.34 and v1.34.3-gke.100. #}
          {% set numbers = version | replace("v", "") | replace("+", "-") | split("-") | first | split(".") | map("int") | list %}
          {% set behind.any = behind.any or numbers < floor %}
          {% endfor %}

          {% if wanted.kind == "MachinePool" %}
          {# Its newer counters do not count ready nodes, and its phase comes from this one. #}
          {% set counts = dict(replicas=wanted.spec.replicas, readyReplicas=status | dig("deprecated.v1beta1.readyReplicas", 0)) %}
          {% set is_done = status.phase | default("") == "Running" %}
          {% elif wanted.spec.replicas is defined %}
          {% set counts = dict(replicas=wanted.spec.replicas, readyReplicas=status.availableReplicas | default(0), upToDateReplicas=status.upToDateReplicas | default(0)) %}
          {% set is_done = [counts.readyReplicas, counts.upToDateReplicas, status.replicas | default(0)] == [counts.replicas] * 3 %}
          {% else %}
          {% set counts = {} %}
          {% set is_done = status.ready | default(false) %}
          {% endif %}

          {% set state = dict(counts, settled=(is_seen and is_done and not behind.any) | bool) %}
          {% set found.parts = dict(found.parts, **{part.name: state}) %}
          {% endfor %}
          ---
          apiVersion: template.setpoint/v1
          kind: Context
          data: {parts: {{ found.parts }}}

          {# An old template or pool stays until its part has settled without it. #}
          {% for id, old in observed | items if id not in desired and old.metadata.deletionTimestamp is undefined %}
          {% set part = old.metadata.annotations["fleet.setpoint/part"] | default("") %}
          {% if part in found.parts and not found.parts[part].settled %}
          ---
          apiVersion: setpoint/v1
          kind: KubernetesObject
          metadata:
            name: {{ id }}
            namespace: {{ old.metadata.namespace }}
            annotations:
              crossplane.io/composition-resource-name: {{ id }}
              setpoint/ready: true
              {% for key in ["setpoint/depends-on", "setpoint/orphan", "setpoint/holds-state", "fleet.setpoint/part"] if key in old.metadata.annotations %}
              {{ key }}: {{ old.metadata.annotations[key] }}
              {% endfor %}
          spec: {{ old.spec }}
          {% endif %}
          {% endfor %}

    - step: onboard
      functionRef: {name: function-template}
      input:
        template: |
          {% set name, spec = composite.metadata.name, composite.spec %}
          {% set conditions = observed | dig("cluster.status.manifest.status.conditions", []) %}
          {% set available = conditions | selectattr("type", "eq", "Available") | first | default({"status": "False"}) %}
          ---
          apiVersion: template.setpoint/v1
          kind: Context
          data: {available: {{ available }}}

          {# Once onboarded, a cluster stays so, whatever becomes of its health. #}
          {% if available.status == "True" or "kubeconfig" in observed or "onboarded" in observed %}
          ---
          # This Secret has a token or a certificate. NAME-user-kubeconfig, beside it, would run a program.
          apiVersion: setpoint/v1
          kind: KubernetesObject
          metadata:
            name: kubeconfig
            namespace: fleet-{{ name }}
            annotations:
              crossplane.io/composition-resource-name: kubeconfig
              setpoint/depends-on: {{ desired | list }}
              setpoint/observe-only: "true"
          spec:
            cluster: {{ spec.management.cluster }}
            manifest:
              apiVersion: v1
              kind: Secret
              metadata: {name: "{{ name }}-kubeconfig", namespace: {{ spec.management.namespace }}}
            connectionDetails: [{name: kubeconfig, fromSecretKey: value}]
            writeConnectionSecretToRef: {name: kubeconfig}
          ---
          apiVersion: setpoint/v1
          kind: Cluster
          metadata:
            name: {{ name }}
            labels: {{ spec.onboard.labels }}
            annotations:
              crossplane.io/composition-resource-name: onboarded
              setpoint/depends-on: kubeconfig
          spec:
            <<: {{ spec.onboard.spec }}
            kubeconfig:
              secretRef: {namespace: "fleet-{{ name }}", name: kubeconfig, key: kubeconfig}
          {% endif %}

    - step: status
      functionRef: {name: function-template}
      input:
        template: |
          {% set cluster = observed | dig("cluster.status.manifest", {}) %}
          {% set plane = context.parts["(control plane)"] %}
          {% set version = composite.spec.version if plane.settled else composite | dig("status.summary.version", "") %}
          ---
          apiVersion: fleet.setpoint/v1
          kind: ClusterAssembly
          status:
            summary:
              phase: {{ cluster | dig("status.phase", "Pending") }}
              available: {{ context.available.status == "True" }}
              {% if version %}
              version: {{ version }}
              {% endif %}
              {% if cluster | dig("spec.controlPlaneEndpoint.host", "") %}
              endpoint: {{ cluster.spec.controlPlaneEndpoint }}
              {% endif %}
              {% if "onboarded" in observed %}
              cluster: {{ composite.metadata.name }}
              {% endif %}
              controlPlane: {{ plane }}
              pools: [{% for pool in context.pools %}{{ dict(context.parts[pool.name], name=pool.name) }}, {% endfor %}]
              clusterConditions: {{ cluster | dig("status.conditions", []) }}

          {# A KubernetesObject's messages do not rise by themselves. #}
          {% set found = namespace(faults=[]) %}
          {% for id, child in observed | items %}
          {% for fault in child | dig("status.conditions", []) if fault.type == "Synced" and fault.status == "False" %}
          {% set found.faults = found.faults + [id ~ ": " ~ fault.message | default(fault.reason)] %}
          {% endfor %}
          {% endfor %}
          {% set unseen = observed | dig("cluster.status.conditions", []) | selectattr("reason", "eq", "NotObserved") | list %}
          {% set unsettled = context.parts | items | rejectattr("1.settled") | map("first") | list %}
          {% set leaving = observed | reject("in", desired) | list %}
          ---
          apiVersion: template.setpoint/v1
          kind: ClaimConditions
          conditions:
            - type: Ready
              {% if unseen %}
              status: Unknown
              reason: NotObserved
              message: the management cluster {{ composite.spec.management.cluster }} cannot be reached
              {% elif found.faults %}
              status: false
              reason: NotSynced
              message: {{ found.faults | first }}
              {% elif context.available.status != "True" %}
              status: false
              reason: NotAvailable
              message: {{ context.available.message | default("") or "Cluster API has not made the cluster available" }}
              {% elif not observed.onboarded | default({}) | condition("Ready") %}
              status: false
              reason: Onboarding
              message: the Cluster {{ composite.metadata.name }} is not ready
              {% elif unsettled or version != composite.spec.poolVersion %}
              status: false
              reason: Progressing
              message: "machines are yet to be added, replaced or removed in: {{ unsettled | join(', ') or 'all pools' }}"
              {% elif leaving %}
              status: false
              reason: Progressing
              message: "yet to be removed: {{ leaving | join(', ') }}"
              {% else %}
              status: true
              reason: Available
              message: Cluster API has finished, and the cluster is onboarded
              {% endif %}
