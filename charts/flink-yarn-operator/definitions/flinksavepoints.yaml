---
# Generated from src/api by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinksavepoints.flinkyarn.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: flinkyarn.io
  scope: Namespaced
  names:
    kind: FlinkSavepoint
    plural: flinksavepoints
    singular: flinksavepoint
    shortNames:
      - fsp
    categories:
      - flinkyarn
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Job
          type: string
          jsonPath: .spec.jobName
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Path
          type: string
          jsonPath: .status.path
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
              type: object
              properties:
                jobName:
                  type: string
                  minLength: 1
                  maxLength: 253
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                  description: The FlinkJob, in this namespace.
                formatType:
                  default: canonical
                  description: canonical can move between state backends and Flink versions; native is quicker.
                  type: string
                  enum:
                    - native
                    - canonical
                  x-kubernetes-validations:
                    - rule: self == oldSelf
                      message: cannot be changed
                disposeOnDelete:
                  default: false
                  description: Deletes the savepoint's files with this resource, once no job could start from them.
                  type: boolean
              required:
                - jobName
              description: What is wanted.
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
                phase:
                  description: The state in one word, for display. Programs should read the conditions.
                  type: string
                  enum:
                    - Pending
                    - InProgress
                    - Completed
                    - Failed
                path:
                  description: Where the savepoint is, once it is complete.
                  type: string
                ledger:
                  description: The operator's own record of what it has started. Do not edit it or rely on its form.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
              required:
                - observedGeneration
          required:
            - spec
          description: One savepoint of a running FlinkJob.
