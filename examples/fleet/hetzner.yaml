apiVersion: fleet.setpoint/v1
kind: FleetCluster
metadata: {name: metal}
spec:
  compositionRef: {name: fleet-hetzner}
  management: {cluster: management}
  version: v1.34.3
  hetzner:
    region: fsn1
    controlPlane: {hostSelector: {role: control-plane}}
  addons: [{name: cilium}, {name: ccm-hetzner}, {name: nvidia-gpu-operator}]
  pools:
    - name: general
      replicas: 3
      hetzner: {hostSelector: {role: worker}, raid: true}
    - name: gpu
      replicas: 2
      holdsState: false
      gpus: {type: rtx-4000-ada}
      labels: {team: ml}
      taints: [{key: team, value: ml}]
      hetzner: {hostSelector: {role: gpu}}
