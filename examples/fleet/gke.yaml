apiVersion: fleet.setpoint/v1
kind: FleetCluster
metadata: {name: west}
spec:
  compositionRef: {name: fleet-gke}
  management: {cluster: management}
  version: v1.34.3
  gke: {project: acme, region: europe-west4, credentialsSecret: gcp}
  onboard:
    labels: {region: europe}
  pools:
    - name: general
      replicas: 3
      gke: {machineType: e2-standard-4}
    - name: gpu
      replicas: 2
      holdsState: false
      gpus: {type: l4}
      labels: {team: ml}
      taints: [{key: team, value: ml}]
      gke: {machineType: g2-standard-8, zones: [europe-west4-a]}
