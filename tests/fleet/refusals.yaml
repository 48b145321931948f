# Each changes one value of examples/fleet/gke.yaml.
create:
  - {set: /metadata/name, to: 1st, says: must start with a letter}
  - {set: /metadata/name, to: a-name-that-is-too-long-for-it, says: at most 32 characters}
  - set: /spec
    to: {management: {cluster: management}, version: v1.34.3, eks: {region: us-east-1}, pools: []}
    says: "spec.compositionRef: is required"
  - {set: /spec/version, to: "1.34", says: spec.version}
  - {set: /spec/gke, to: null, says: "give one of hetzner, gke and eks"}
  - {set: /spec/gke/region, to: europe-west4-a, says: spec.gke.region}
  - {set: /spec/pools, to: [], says: at least one pool}
  - {set: /spec/pools/0, to: {name: other, eks: {instanceType: m7i.large}}, says: block of the cluster's provider}
  - {set: /spec/pools/0/name, to: gpu, says: "spec.pools[1]"}
  - {set: /spec/pools/0/replicas, to: 2, says: must be a multiple}
  - {set: /spec/pools/1/gke/machineType, to: n1-standard-8, says: GPUs built in}
  - {set: /spec/pools/1/labels/team, to: "ml,other=label", says: valid Kubernetes labels}
  - {set: /spec/pools/1/labels, to: {node-role.kubernetes.io/gpu: ""}, says: are reserved}
  - {set: /spec/pools/1/taints/0/key, to: nvidia.com/gpu, says: is set by gpus}
update:
  - {set: /spec/version, to: v1.33.9, says: cannot go back}
  - {set: /spec/management/cluster, to: other, says: cannot be changed}
  - {set: /spec/gke/region, to: us-east1, says: cannot be changed}
  - set: /spec
    to: {compositionRef: {name: fleet-eks}, management: {cluster: management}, version: v1.34.3, eks: {region: us-east-1}, pools: []}
    says: cannot move to another provider
