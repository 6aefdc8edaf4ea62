---
# Generated from src/api by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinksessions.flinkyarn.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: flinkyarn.io
  scope: Namespaced
  names:
    kind: FlinkSession
    plural: flinksessions
    singular: flinksession
    shortNames:
      - fs
    categories:
      - flinkyarn
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - name: Phase
          type: string
          jsonPath: .status.phase
        - name: Ready
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].status
        - name: Reason
          type: string
          jsonPath: .status.conditions[?(@.type=="Ready")].reason
        - name: Application
          type: string
          jsonPath: .status.application.id
        - name: TaskManagers
          type: integer
          jsonPath: .status.taskManagers
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: URL
          type: string
          jsonPath: .status.application.trackingUrl
          priority: 1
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
                  description: The YarnCluster to run on.
                  type: string
                  minLength: 1
                  maxLength: 253
                flinkVersion:
                  description: "The name of one of the YarnCluster's distributions, in quotes. Default: the first, which is then kept."
                  x-kubernetes-preserve-unknown-fields: true
                restartNonce:
                  description: Change it to restart in a new YARN application, with state kept and files fetched afresh.
                  type: integer
                jobManager:
                  description: The JobManager's container.
                  type: object
                  properties:
                    memory:
                      description: "Total process memory; 2048m, 2g and 2Gi all mean 2 GiB. Default: 1600m."
                      x-kubernetes-int-or-string: true
                    cpu:
                      description: "Virtual cores. Default: 1."
                      type: integer
                      minimum: 1
                      maximum: 4096
                taskManager:
                  description: Each TaskManager's container.
                  type: object
                  properties:
                    memory:
                      description: "Total process memory; 2048m, 2g and 2Gi all mean 2 GiB. Default: 1728m."
                      x-kubernetes-int-or-string: true
                    cpu:
                      description: "Virtual cores. Default: 1."
                      type: integer
                      minimum: 1
                      maximum: 4096
                    slots:
                      description: "Task slots. Default: 1."
                      type: integer
                      minimum: 1
                      maximum: 4096
                yarn:
                  description: How YARN schedules and shows the application.
                  type: object
                  properties:
                    queue:
                      description: "The queue. Default: the tenant's first, or else YARN's choice."
                      type: string
                      minLength: 1
                      maxLength: 1024
                    priority:
                      description: Priority within the queue; higher goes first.
                      type: integer
                      minimum: 0
                      maximum: 2147483647
                    nodeLabel:
                      description: Runs the containers on nodes with this label.
                      type: string
                      minLength: 1
                      maxLength: 255
                    tags:
                      description: Application tags, which YARN puts in lower case. It allows ten, and three are kept for the operator.
                      maxItems: 7
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 100
                        x-kubernetes-validations:
                          - rule: self.matches('^[ -~]+$') && !self.contains(',')
                            message: must be printable ASCII with no comma
                    viewAcls:
                      description: Who else may see the application and its logs.
                      type: object
                      properties:
                        users:
                          description: Hadoop users.
                          maxItems: 1000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 256
                            pattern: ^[^\s,]+$
                        groups:
                          description: Hadoop groups.
                          maxItems: 1000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 256
                            pattern: ^[^\s,]+$
                recovery:
                  description: How the cluster is replaced after a failure.
                  type: object
                  properties:
                    takeoverAfter:
                      description: "The length of the lease, or never. A JVM that reaches neither HDFS nor YARN for so long halts, so that a silent node's job can resume elsewhere. Default: the YarnCluster's, or else heartbeat.timeout and 10s more."
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self == 'never' || (self.matches('^([0-9]{1,6}[smhd])+$') && !self.matches('^(0+[smhd])*0*[0-9]s(0+[smhd])*$') && !self.matches('^(0+[smhd])+$'))
                          message: must be never, or a duration of at least 10s, such as 15s or 2m
                    standby:
                      description: "Keeps a second, warm cluster, for recovery and for the next edit. It doubles the memory that is held. Default: false."
                      type: boolean
                files:
                  description: Files for every container's working directory.
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 255
                        x-kubernetes-validations:
                          - rule: self.matches('^[.]?[A-Za-z0-9_][A-Za-z0-9._+=@-]*$')
                            message: must be a plain file name of letters, digits and . _ + = @ -, with no folder
                        description: Its name in the container's working directory.
                      uri:
                        description: A file or a folder on HDFS or in the tenant's objectStores, or a file under one of its artifactSources.
                        type: string
                        minLength: 1
                        maxLength: 4096
                      secretKeyRef:
                        description: Takes the content from a Secret.
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: Its name, in this resource's namespace.
                          key:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: The key that holds the value.
                        required:
                          - name
                          - key
                      configMapKeyRef:
                        description: Takes the content from a ConfigMap.
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: Its name, in this resource's namespace.
                          key:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: The key that holds the value.
                        required:
                          - name
                          - key
                      sha256:
                        description: Refuses content with any other SHA-256.
                        type: string
                        pattern: ^[0-9a-fA-F]{64}$
                      as:
                        default: file
                        description: An archive is unpacked into a folder of this name; classpath adds the file, or a folder and its jars, to the class path.
                        type: string
                        enum:
                          - file
                          - archive
                          - classpath
                    required:
                      - name
                    x-kubernetes-validations:
                      - rule: "[has(self.uri), has(self.secretKeyRef), has(self.configMapKeyRef)].exists_one(given, given)"
                        message: set exactly one of uri, secretKeyRef, configMapKeyRef
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                flinkConfiguration:
                  description: Flink options, flat or nested. Numbers and booleans need no quotes.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                flinkConfigurationFrom:
                  description: Flink options whose values are secret.
                  maxItems: 1000
                  type: array
                  items:
                    type: object
                    properties:
                      key:
                        type: string
                        minLength: 1
                        maxLength: 1024
                        description: The Flink option.
                      secretKeyRef:
                        type: object
                        properties:
                          name:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: Its name, in this resource's namespace.
                          key:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: The key that holds the value.
                        required:
                          - name
                          - key
                        description: The Secret that holds its value.
                    required:
                      - key
                      - secretKeyRef
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - key
                logConfiguration:
                  description: Logging configuration by file name, such as log4j.properties.
                  type: object
                  additionalProperties:
                    type: string
                  maxProperties: 32
                  x-kubernetes-validations:
                    - rule: self.all(name, name.matches('^[.]?[A-Za-z0-9_][A-Za-z0-9._+=@-]*$'))
                      message: each key must be a plain file name of letters, digits and . _ + = @ -, with no folder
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
                    - Starting
                    - Running
                    - Upgrading
                    - Restarting
                    - Suspended
                    - Succeeded
                    - Failed
                    - Unknown
                    - Deleting
                application:
                  description: The YARN application, from its report.
                  type: object
                  properties:
                    id:
                      type: string
                      description: The application id.
                    state:
                      description: YARN's state, such as ACCEPTED or RUNNING.
                      type: string
                    finalStatus:
                      description: UNDEFINED until the end; then SUCCEEDED, FAILED or KILLED.
                      type: string
                    queue:
                      description: The queue that YARN put it in.
                      type: string
                    user:
                      description: The Hadoop user that it runs as.
                      type: string
                    trackingUrl:
                      description: Flink's web interface, through YARN's proxy.
                      type: string
                    diagnostics:
                      description: YARN's explanation of the state.
                      type: string
                  required:
                    - id
                jobManager:
                  description: Where the JobManager is, while one is up.
                  type: object
                  properties:
                    address:
                      type: string
                      description: Its host.
                    restPort:
                      type: integer
                      description: The port of its REST API and web interface.
                  required:
                    - address
                    - restPort
                standby:
                  description: The second cluster that `recovery.standby` asks for, once it is warm.
                  type: object
                  properties:
                    applicationId:
                      type: string
                      description: Its YARN application.
                  required:
                    - applicationId
                usage:
                  description: What its own YARN applications hold now. A job in a session counts for the session.
                  type: object
                  properties:
                    memoryMB:
                      type: integer
                      description: Memory, in MiB.
                    vcores:
                      type: integer
                      description: Virtual cores.
                  required:
                    - memoryMB
                    - vcores
                ledger:
                  description: The operator's own record of what it has started. Do not edit it or rely on its form.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  x-kubernetes-map-type: atomic
                taskManagers:
                  description: How many TaskManagers have registered.
                  type: integer
                jobs:
                  description: The jobs in the session.
                  type: array
                  items:
                    type: object
                    properties:
                      id:
                        type: string
                        description: Flink's job id.
                      name:
                        description: The name that the program gave the job.
                        type: string
                      state:
                        description: Flink's state, such as RUNNING or FINISHED.
                        type: string
                      managedBy:
                        description: The FlinkJob that started it, if any.
                        type: string
                    required:
                      - id
              required:
                - observedGeneration
          description: A Flink cluster on Hadoop YARN that several jobs share.
