apiVersion: fleet.setpoint/v1
kind: FleetCluster
metadata: {name: east}
spec:
  compositionRef: {name: fleet-eks}
  management: {cluster: management}
  version: v1.34.3
  eks: {region: us-east-1}
  addons: [{name: nvidia-device-plugin}]
  pools:
    - name: general
      replicas: 3
      eks: {instanceType: m7i.xlarge}
    - name: gpu
      replicas: 2
      holdsState: false
      gpus: {type: l4}
      labels: {team: ml}
      taints: [{key: team, value: ml}]
      eks: {instanceType: g6.2xlarge, spot: true, zones: [us-east-1a]}
