# A kubeadm cluster on dedicated servers, on the kinds of Syself's cluster-api-provider-hetzner.
apiVersion: setpoint/v1
kind: Composition
metadata:
  name: fleet-hetzner
spec:
  compositeTypeRef: {apiVersion: fleet.setpoint/v1, kind: FleetCluster}
  pipeline:
    - step: hetzner
      functionRef: {name: function-template}
      input:
        template: |
          {% set name, spec = composite.metadata.name, composite.spec %}
          {% set hetzner = spec.hetzner if spec.hetzner is defined else fail("this class needs spec.hetzner: name the provider's own in spec.compositionRef") %}
          {% set pool_version = observed | dig("assembly.status.summary.version", spec.version) %}
          {% set ssh = dict(name=hetzner.sshSecret, key=dict(name="sshkey-name", publicKey="ssh-publickey", privateKey="ssh-privatekey")) %}
          {% set external = dict(name="cloud-provider", value="external") %}

          {% set prepare_image %}
          |
            #!/bin/sh
            set -eu
            apt-get update
            DEBIAN_FRONTEND=noninteractive apt-get install -y cloud-init apparmor
            # Hetzner's installer has set up the network.
            echo 'network: {config: disabled}' >/etc/cloud/cloud.cfg.d/90-keep-network.cfg
            cloud-init clean
          {% endset %}

          {% set prepare_node %}
          path: /usr/local/sbin/prepare-node
          permissions: "0755"
          content: |
            #!/bin/sh
            # Installs containerd, and the Kubernetes whose version is the argument.
            set -eu
            export DEBIAN_FRONTEND=noninteractive
            swapoff -a
            printf '%s\n' overlay br_netfilter >/etc/modules-load.d/kubernetes.conf
            modprobe -a overlay br_netfilter
            echo 'net.ipv4.ip_forward = 1' >/etc/sysctl.d/90-kubernetes.conf
            sysctl --system
            apt-get update
            apt-get install -y containerd curl
            mkdir -p /etc/containerd /etc/apt/keyrings
            containerd config default | sed 's/SystemdCgroup = false/SystemdCgroup = true/' >/etc/containerd/config.toml
            systemctl restart containerd
            repository="https://pkgs.k8s.io/core:/stable:/v${1%.*}/deb/"
            curl -fsS -L --retry 5 -o /etc/apt/keyrings/kubernetes.asc "${repository}Release.key"
            echo "deb [signed-by=/etc/apt/keyrings/kubernetes.asc] $repository /" >/etc/apt/sources.list.d/kubernetes.list
            apt-get update
            apt-get install -y "kubelet=$1-*" "kubeadm=$1-*" "kubectl=$1-*"
            apt-mark hold kubelet kubeadm kubectl
            systemctl enable kubelet
          {% endset %}

          {% macro machine(hosts) %}
          apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
          kind: HetznerBareMetalMachineTemplate
          spec:
            template:
              spec:
                hostSelector: {matchLabels: {{ hosts.hostSelector | to_json }}}
                sshSpec: {secretRef: {{ ssh | to_json }}}
                installImage:
                  image: {path: {{ hetzner.image | to_json }}}
                  swraid: {{ 1 if hosts.raid else 0 }}
                  postInstallScript: {{ prepare_image | from_yaml | to_json }}
                  partitions:
                    - {mount: /boot/efi, fileSystem: esp, size: 512M}
                    - {mount: /boot, fileSystem: ext4, size: 1024M}
                    - {mount: /, fileSystem: ext4, size: all}
          {% endmacro %}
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
            clusterNetwork: {pods: {cidrBlocks: [{{ hetzner.podCidr }}]}}
            infrastructure:
              apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
              kind: HetznerCluster
              annotations: {capi.syself.com/use-hrobot-provider-id-for-baremetal: "true"}
              # The provider fills in controlPlaneEndpoint, from the load balancer.
              spec:
                controlPlaneRegions: [{{ hetzner.region }}]
                controlPlaneLoadBalancer: {region: {{ hetzner.region }}}
                hcloudNetwork: {enabled: false}
                sshKeys: {robotRescueSecretRef: {{ ssh }}}
                hetznerSecretRef:
                  name: {{ hetzner.credentialsSecret }}
                  key: {hcloudToken: hcloud, hetznerRobotUser: robot-user, hetznerRobotPassword: robot-password}
            controlPlane:
              apiVersion: controlplane.cluster.x-k8s.io/v1beta2
              kind: KubeadmControlPlane
              spec:
                replicas: {{ hetzner.controlPlane.replicas }}
                kubeadmConfigSpec:
                  clusterConfiguration:
                    apiServer:
                      extraArgs: [{name: kubelet-preferred-address-types, value: "ExternalIP,InternalIP,Hostname"}]
                    controllerManager: {extraArgs: [{{ external }}]}
                  initConfiguration: {nodeRegistration: {kubeletExtraArgs: [{{ external }}]}}
                  joinConfiguration: {nodeRegistration: {kubeletExtraArgs: [{{ external }}]}}
                  files: [{{ prepare_node | from_yaml }}]
                  preKubeadmCommands: ["/usr/local/sbin/prepare-node {{ spec.version[1:] }}"]
            machines:
              controlPlane: {{ machine(hetzner.controlPlane) | from_yaml }}
              surge: {{ hetzner.spareHosts }}
              drainTimeoutSeconds: {{ hetzner.drainTimeoutSeconds }}
              unhealthySeconds: {{ hetzner.unhealthySeconds }}
              # A server boots the rescue system, is installed, and boots again.
              startupSeconds: 3600
              remediation:
                apiVersion: infrastructure.cluster.x-k8s.io/v1beta1
                kind: HetznerBareMetalRemediationTemplate
                spec:
                  template:
                    spec:
                      # A retired host is not installed again, so another takes its place.
                      strategy: {type: Reboot, retryLimit: 2, timeout: 5m0s, onExhaustion: Retire}
            pools: {% if not spec.pools %}[]{% endif %}
              {% for pool in spec.pools %}
              {% set gpu_labels = {"fleet.setpoint/gpu": pool.gpus.type, "fleet.setpoint/gpu-count": pool.gpus.count | string} if pool.gpus is defined else {} %}
              {% set labels = dict(pool.labels, **dict(gpu_labels, **{"fleet.setpoint/pool": pool.name})) %}
              {% set taints = pool.taints + ([dict(key="nvidia.com/gpu", value="present", effect="NoSchedule")] if gpu_labels else []) %}
              - name: {{ pool.name }}
                replicas: {{ pool.replicas }}
                holdsState: {{ pool.holdsState }}
                infrastructure: {{ machine(pool.hetzner) | from_yaml }}
                bootstrap:
                  apiVersion: bootstrap.cluster.x-k8s.io/v1beta2
                  kind: KubeadmConfigTemplate
                  spec:
                    template:
                      spec:
                        files: [{{ prepare_node | from_yaml }}]
                        preKubeadmCommands: ["/usr/local/sbin/prepare-node {{ pool_version[1:] }}"]
                        joinConfiguration:
                          nodeRegistration:
                            kubeletExtraArgs:
                              - {{ external }}
                              - {name: node-labels, value: {{ labels | dictsort | map("join", "=") | join(",") }}}
                            {% if taints %}
                            taints: {{ taints }}
                            {% endif %}
              {% endfor %}
