# Crossplane's older form, which is stored as a pipeline of two functions.
apiVersion: apiextensions.crossplane.io/v1
kind: Composition
metadata: {name: site}
spec:
  compositeTypeRef: {apiVersion: example.com/v1, kind: Site}
  environment:
    environmentConfigs:
      - type: Selector
        selector:
          matchLabels: [{key: stage, valueFromFieldPath: spec.stage}]
    patches: [{fromFieldPath: metadata.name, toFieldPath: site}]
  resources:
    - name: main
      base: {apiVersion: example.com/v1, kind: Entry}
      patches:
        - fromFieldPath: metadata.name
        - type: CombineFromEnvironment
          combine:
            strategy: string
            variables: [{fromFieldPath: site}, {fromFieldPath: domain}]
            string: {fmt: "%s.%s"}
          toFieldPath: spec.host
        - {type: ToEnvironmentFieldPath, fromFieldPath: spec.host, toFieldPath: host}
        - type: ToCompositeFieldPath
          fromFieldPath: spec.host
          toFieldPath: status.url
          transforms: [{type: string, string: {fmt: "https://%s"}}]
      readinessChecks: [{type: MatchInteger, fieldPath: spec.ttl, matchInteger: 300}]
    - name: www
      base: {apiVersion: example.com/v1, kind: Entry}
      patches:
        - type: FromEnvironmentFieldPath
          fromFieldPath: host
          toFieldPath: spec.host
          policy: {fromFieldPath: Required}
          transforms: [{type: string, string: {fmt: "www.%s"}}]
