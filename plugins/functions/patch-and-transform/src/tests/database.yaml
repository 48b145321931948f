environment:
  patches:
    - {fromFieldPath: spec.region, toFieldPath: place.region}
    - {type: ToCompositeFieldPath, fromFieldPath: place.region, toFieldPath: status.region}
patchSets:
  - name: common
    patches:
      - fromFieldPath: metadata.labels[example.com/team]
      - {fromFieldPath: metadata.namespace, toFieldPath: spec.absent}
      - {type: FromEnvironmentFieldPath, fromFieldPath: place.region, toFieldPath: spec.region}
resources:
  - name: server
    base: {kind: Server, spec: {rules: [{port: 0}, {port: 0}]}}
    patches:
      - {type: PatchSet, patchSetName: common}
      - {fromFieldPath: spec.port, toFieldPath: "spec.rules[*].port"}
      - type: CombineFromComposite
        combine:
          strategy: string
          variables: [{fromFieldPath: metadata.name}, {fromFieldPath: spec.port}]
          string: {fmt: "%s-%d"}
        toFieldPath: spec.id
      - {type: ToEnvironmentFieldPath, fromFieldPath: status.host, toFieldPath: host}
      - type: CombineToComposite
        combine: {strategy: string, variables: [{fromFieldPath: status.host}], string: {fmt: "db://%s"}}
        toFieldPath: status.url
    readinessChecks: [{type: NonEmpty, fieldPath: status.host}]
    connectionDetails:
      - {name: host, type: FromFieldPath, fromFieldPath: status.host}
      - {name: port, type: FromValue, value: "5432"}
      - {name: password, type: FromConnectionSecretKey, fromConnectionSecretKey: root}
  - name: user
    base: {kind: User}
    patches:
      - type: FromEnvironmentFieldPath
        fromFieldPath: host
        toFieldPath: spec.host
        policy: {fromFieldPath: Required}
