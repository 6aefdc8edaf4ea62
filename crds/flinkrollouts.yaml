---
# Generated from src/api by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinkrollouts.flinkyarn.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: flinkyarn.io
  scope: Cluster
  names:
    kind: FlinkRollout
    plural: flinkrollouts
    singular: flinkrollout
    shortNames:
      - fr
    categories:
      - flinkyarn
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Done
          type: integer
          jsonPath: .status.done
        - name: Total
          type: integer
          jsonPath: .status.total
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Message
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].message
          priority: 1
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              description: What is wanted.
              default: {}
              type: object
              properties:
                cluster:
                  default: default
                  description: The YarnCluster whose jobs and sessions are moved.
                  type: string
                  minLength: 1
                  maxLength: 253
                namespaces:
                  description: "Only those in these namespaces. Absent: all."
                  minItems: 1
                  maxItems: 10000
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 63
                selector:
                  description: Only those with these labels.
                  type: object
                  properties:
                    matchLabels:
                      description: Labels that must have these values.
                      type: object
                      additionalProperties:
                        type: string
                    matchExpressions:
                      description: Further requirements, which must all hold.
                      maxItems: 100
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            minLength: 1
                            maxLength: 317
                            description: The label.
                          operator:
                            type: string
                            enum:
                              - In
                              - NotIn
                              - Exists
                              - DoesNotExist
                            description: How it is compared.
                          values:
                            description: The values, for In and NotIn.
                            maxItems: 1000
                            type: array
                            items:
                              type: string
                              maxLength: 63
                        required:
                          - key
                          - operator
                        x-kubernetes-validations:
                          - rule: (self.operator == 'In' || self.operator == 'NotIn') == (has(self.values) && size(self.values) > 0)
                            message: In and NotIn need values, and the other operators take none
                only:
                  default: outdated
                  description: Those with the condition Outdated, or all whose application is older than this rollout.
                  type: string
                  enum:
                    - outdated
                    - all
                nodes:
                  description: Only those with a container on one of these hosts.
                  minItems: 1
                  maxItems: 10000
                  type: array
                  items:
                    type: string
                    minLength: 1
                    maxLength: 253
                maxConcurrent:
                  default: 1
                  description: "How many move at once: a number, or a percentage of the total."
                  x-kubernetes-int-or-string: true
                  x-kubernetes-validations:
                    - rule: "type(self) == int ? self >= 1 : self.matches('^([1-9][0-9]?|100)%$')"
                      message: must be a number from 1, or a percentage such as 10%
                maxFailures:
                  default: 0
                  description: When more moves than this have failed, it stalls. Raise it to go on.
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                paused:
                  default: false
                  description: Begins no further move. Those under way are finished.
                  type: boolean
            status:
              default:
                observedGeneration: -1
              description: What the operator has observed.
              type: object
              properties:
                observedGeneration:
                  type: integer
                  description: The generation of the spec that this status is about; -1 before the first.
                operatorLease:
                  description: The Lease, as namespace/name, of the operator that keeps this status. If that has lapsed, the status may be stale.
                  type: string
                conditions:
                  description: Ready is always there. Reconciling means on its way, and Stalled that a person is needed.
                  type: array
                  items:
                    type: object
                    properties:
                      type:
                        type: string
                        description: Ready, Reconciling, Stalled, Complete, Degraded, RolledBack or Outdated.
                      status:
                        type: string
                        enum:
                          - "True"
                          - "False"
                          - Unknown
                        description: Whether the condition holds.
                      reason:
                        type: string
                        description: The cause, as one CamelCase word.
                      message:
                        type: string
                        description: The cause, for a person.
                      lastTransitionTime:
                        type: string
                        format: date-time
                        description: When the status last changed.
                      observedGeneration:
                        description: The generation of the spec that this is about.
                        type: integer
                    required:
                      - type
                      - status
                      - reason
                      - message
                      - lastTransitionTime
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - type
                total:
                  description: How many are done, have failed, are moving or wait.
                  type: integer
                done:
                  description: How many are Ready in a new application.
                  type: integer
                failed:
                  description: "Those whose move has failed: the first 100."
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                        description: FlinkJob or FlinkSession.
                      namespace:
                        type: string
                        description: Its namespace.
                      name:
                        type: string
                        description: Its name.
                      message:
                        type: string
                        description: The cause.
                    required:
                      - kind
                      - namespace
                      - name
                      - message
                inProgress:
                  description: Those that are moving now.
                  type: array
                  items:
                    type: object
                    properties:
                      kind:
                        type: string
                        description: FlinkJob or FlinkSession.
                      namespace:
                        type: string
                        description: Its namespace.
                      name:
                        type: string
                        description: Its name.
                    required:
                      - kind
                      - namespace
                      - name
                ledger:
                  description: The operator's own record of what it has started. Do not edit it or rely on its form.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
              required:
                - observedGeneration
          description: Moves jobs and sessions to new YARN applications, a few at a time, each with its state.
