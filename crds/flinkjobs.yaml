---
# Generated from src/api by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: flinkjobs.flinkyarn.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: flinkyarn.io
  scope: Namespaced
  names:
    kind: FlinkJob
    plural: flinkjobs
    singular: flinkjob
    shortNames:
      - fj
    categories:
      - flinkyarn
  versions:
    - name: v1beta1
      served: true
      storage: true
      subresources:
        status: {}
        scale:
          specReplicasPath: .spec.job.parallelism
          statusReplicasPath: .status.parallelism
          labelSelectorPath: .status.selector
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
        - name: Age
          type: date
          jsonPath: .metadata.creationTimestamp
        - name: Job
          type: string
          jsonPath: .status.job.id
          priority: 1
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
                mode:
                  description: "How the job runs. Default: session with `session`, application with `multiPart`, otherwise per-job, or application for a kerberised tenant without flinkRest."
                  type: string
                  enum:
                    - per-job
                    - application
                    - session
                session:
                  description: The shared cluster to run in.
                  type: object
                  properties:
                    name:
                      description: A FlinkSession in this namespace.
                      type: string
                      minLength: 1
                      maxLength: 253
                    applicationId:
                      description: A Flink session on YARN that was started elsewhere.
                      type: string
                      minLength: 1
                      maxLength: 64
                      pattern: ^application_[0-9]+_[0-9]+$
                  x-kubernetes-validations:
                    - rule: "[has(self.name), has(self.applicationId)].exists_one(given, given)"
                      message: set exactly one of name, applicationId
                job:
                  type: object
                  properties:
                    jarURI:
                      description: "The program: a jar on HDFS, or under one of the tenant's objectStores or artifactSources."
                      type: string
                      minLength: 1
                      maxLength: 4096
                    python:
                      description: A PyFlink program, in place of a jar.
                      type: object
                      properties:
                        script:
                          description: "The .py file to run: a name from files, or a path into one of its archives."
                          type: string
                          minLength: 1
                          maxLength: 1024
                        module:
                          description: The module to run, as with python -m.
                          type: string
                          minLength: 1
                          maxLength: 1024
                        files:
                          description: "Names from files that the program and its functions import from: modules, zip files and archives."
                          maxItems: 1000
                          type: array
                          items:
                            type: string
                            minLength: 1
                            maxLength: 1024
                        executable:
                          description: "The interpreter: a path into an archive of files, such as venv/bin/python, or the nodes' own. Default: the options python.executable and python.client.executable."
                          type: string
                          minLength: 1
                          maxLength: 1024
                      x-kubernetes-validations:
                        - rule: "[has(self.script), has(self.module)].exists_one(given, given)"
                          message: set exactly one of script, module
                    sql:
                      description: A SQL script, in place of a jar.
                      type: object
                      properties:
                        script:
                          description: Statements that end in INSERTs or in one statement set.
                          type: string
                          minLength: 1
                        configMapKeyRef:
                          description: Takes the script from a ConfigMap.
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
                        migrations:
                          description: Each runs once, in this order, before the script is planned.
                          maxItems: 200
                          type: array
                          items:
                            type: object
                            properties:
                              name:
                                type: string
                                maxLength: 63
                                pattern: ^[A-Za-z0-9][\w-]*$
                                description: It is remembered by this name.
                              script:
                                type: string
                                minLength: 1
                                maxLength: 16384
                                description: Statements that change a catalog. They can use the script's catalogs and variables.
                            required:
                              - name
                              - script
                          x-kubernetes-list-type: map
                          x-kubernetes-list-map-keys:
                            - name
                        variablesFrom:
                          description: Secrets for the variables in the script's quoted strings. The last that has a name wins.
                          maxItems: 100
                          type: array
                          items:
                            type: object
                            properties:
                              secretRef:
                                type: object
                                properties:
                                  name:
                                    type: string
                                    minLength: 1
                                    maxLength: 253
                                    description: Its name, in this resource's namespace.
                                required:
                                  - name
                                description: Each of its keys is a variable.
                            required:
                              - secretRef
                      x-kubernetes-validations:
                        - rule: "[has(self.script), has(self.configMapKeyRef)].exists_one(given, given)"
                          message: set exactly one of script, configMapKeyRef
                    jarSha256:
                      description: Refuses a jar with any other SHA-256.
                      type: string
                      pattern: ^[0-9a-fA-F]{64}$
                    entryClass:
                      description: "The class with main(). Default: the manifest's program-class, then its Main-Class."
                      type: string
                      minLength: 1
                      maxLength: 1024
                    args:
                      description: Arguments, which reach main() unchanged.
                      maxItems: 10000
                      type: array
                      items:
                        type: string
                    parallelism:
                      description: "The parallelism, which `kubectl scale` sets; 0 suspends the job. Default: the option parallelism.default."
                      type: integer
                      minimum: 0
                      maximum: 32768
                    state:
                      default: running
                      description: A suspended job keeps its state and uses nothing on YARN.
                      type: string
                      enum:
                        - running
                        - suspended
                    upgradeMode:
                      default: savepoint
                      description: "What the next run starts from: a savepoint taken as this one stops, a fresh checkpoint, or nothing."
                      type: string
                      enum:
                        - savepoint
                        - last-state
                        - stateless
                    initialSavepointPath:
                      description: A snapshot for the first run to start from. Used again only when savepointRedeployNonce is raised.
                      type: string
                      minLength: 1
                      maxLength: 4096
                    savepointRedeployNonce:
                      description: Raise it to start from initialSavepointPath, or empty. The old state is kept for 7 days. Never rolled back.
                      type: integer
                    previousState:
                      default: resume
                      description: Whether to start from the state that a deleted FlinkJob of this name left behind.
                      type: string
                      enum:
                        - resume
                        - ignore
                    allowNonRestoredState:
                      default: false
                      description: Drops state that belongs to no operator of the new program. It does not cover a source whose table is still in the job.
                      type: boolean
                    dropState:
                      description: The operators whose state may be dropped, as a refusal names them, such as "GroupAggregate 3f2a9c".
                      maxItems: 200
                      type: array
                      items:
                        type: string
                        maxLength: 256
                        pattern: "[0-9a-fA-F]{6} *$"
                    claimState:
                      default: false
                      description: A run that starts from one of the job's checkpoints takes its files over, and does not upload them again.
                      type: boolean
                    multiPart:
                      default: false
                      description: For a bounded, stateless main() that runs several jobs or calls collect(). Needs application mode.
                      type: boolean
                  x-kubernetes-validations:
                    - rule: "[has(self.jarURI), has(self.python), has(self.sql)].exists_one(given, given)"
                      message: set exactly one of jarURI, python, sql
                    - rule: has(self.jarURI) || !(has(self.jarSha256) || has(self.entryClass))
                      message: jarSha256 and entryClass can only be set with jarURI
                    - rule: "!(has(self.sql) && has(self.args))"
                      message: "a SQL script takes no args: use sql.variablesFrom"
                  description: The program and its state.
                upgrade:
                  description: How a change of the spec is rolled out.
                  default: {}
                  type: object
                  properties:
                    strategy:
                      default: auto
                      description: auto takes the shortest pause; new-cluster never reuses a cluster; stop-first never has two with TaskManagers at once.
                      type: string
                      enum:
                        - auto
                        - new-cluster
                        - stop-first
                    preflight:
                      default: true
                      description: Runs the new main() once, without starting its job, before the old run is stopped.
                      type: boolean
                    preflightOn:
                      default: auto
                      description: auto tries main() in a JobManager of its own, where there is room; live deploys sooner, but a main() that ends its JVM ends the old run.
                      type: string
                      enum:
                        - auto
                        - live
                    rollback:
                      default: true
                      description: Goes back to the last stable version if the new one fails.
                      type: boolean
                    stableTimeout:
                      default: 5m
                      description: How long a new version has to complete its first checkpoint, and how long Ready waits for its first record.
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches('^([0-9]{1,6}[smhd])+$')
                          message: must be a duration such as 30s, 5m, 1h30m or 2d
                    probation:
                      default: 10m
                      description: How long after its first checkpoint a new version is still rolled back if it fails; 0s for never.
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches('^([0-9]{1,6}[smhd])+$')
                          message: must be a duration such as 30s, 5m, 1h30m or 2d
                restartPolicy:
                  description: How often a failed job is started again.
                  default: {}
                  type: object
                  properties:
                    maxRestarts:
                      default: 5
                      description: Restarts allowed within the window. Lost nodes and pre-emption do not count.
                      type: integer
                      minimum: 0
                      maximum: 1000
                    window:
                      default: 30m
                      description: How long a restart counts.
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches('^([0-9]{1,6}[smhd])+$')
                          message: must be a duration such as 30s, 5m, 1h30m or 2d
                savepoints:
                  description: The savepoints that the operator takes.
                  default: {}
                  type: object
                  properties:
                    formatType:
                      default: native
                      description: native is quicker; canonical can move between state backends and Flink versions.
                      type: string
                      enum:
                        - native
                        - canonical
                    schedule:
                      description: A cron expression, in UTC, for periodic savepoints.
                      type: string
                      minLength: 1
                      maxLength: 256
                    keep:
                      default: 10
                      description: How many scheduled savepoints to keep, and how many of earlier stops.
                      type: integer
                      minimum: 1
                      maximum: 10000
                deletionPolicy:
                  description: "What deletion does; orphan leaves the job running. Default: savepoint, or cancel without state."
                  type: string
                  enum:
                    - savepoint
                    - cancel
                    - orphan
                activeDeadlineSeconds:
                  description: Fails a job that has not ended after this long.
                  type: integer
                  minimum: 1
                  maximum: 2147483647
                ttlSecondsAfterFinished:
                  description: Deletes this resource so long after the job has ended for good.
                  type: integer
                  minimum: 0
                  maximum: 2147483647
                adopt:
                  description: Takes over a running job. Used once, so it may stay in the manifest.
                  type: object
                  properties:
                    applicationId:
                      type: string
                      minLength: 1
                      maxLength: 64
                      pattern: ^application_[0-9]+_[0-9]+$
                      description: The YARN application that runs it.
                    jobId:
                      description: The job, if the application runs several.
                      type: string
                      pattern: ^[0-9a-f]{32}$
                  required:
                    - applicationId
                autoscaler:
                  description: "Sizes each vertex of a streaming job by its load. Default: off."
                  type: object
                  properties:
                    mode:
                      default: advise
                      description: advise only reports. apply rescales, and gives a job's own cluster Flink's adaptive scheduler.
                      type: string
                      enum:
                        - advise
                        - apply
                    minParallelism:
                      default: 1
                      description: The least that any vertex is given.
                      type: integer
                      minimum: 1
                      maximum: 32768
                    maxParallelism:
                      description: "The most that any vertex is given. Default: what its key groups and the queue's room allow."
                      type: integer
                      minimum: 1
                      maximum: 32768
                    targetUtilization:
                      default: 0.7
                      description: The share of its time that the busiest subtask of a vertex should work.
                      type: number
                      x-kubernetes-validations:
                        - rule: self >= 0.1 && self <= 0.9
                          message: must be from 0.1 to 0.9
                    window:
                      default: 2m
                      description: How long the load is measured for a decision; at least 20s is used.
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches('^([0-9]{1,6}[smhd])+$')
                          message: must be a duration such as 30s, 5m, 1h30m or 2d
                    catchUp:
                      default: 10m
                      description: The time in which a source's backlog should be worked off.
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches('^([0-9]{1,6}[smhd])+$')
                          message: must be a duration such as 30s, 5m, 1h30m or 2d
                    scaleDownDelay:
                      default: 30m
                      description: How long the load must have been low before a scale-down.
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches('^([0-9]{1,6}[smhd])+$')
                          message: must be a duration such as 30s, 5m, 1h30m or 2d
                    resetNonce:
                      description: Change it to forget all decisions and go back to job.parallelism.
                      type: integer
                  x-kubernetes-validations:
                    - rule: "!has(self.maxParallelism) || self.minParallelism <= self.maxParallelism"
                      message: minParallelism cannot be above maxParallelism
                sizing:
                  description: Measures a streaming job, advises on its memory, and can resize it.
                  type: object
                  properties:
                    mode:
                      description: "advise only reports. apply resizes, by a planned move. off measures nothing. Default: advise."
                      type: string
                      enum:
                        - advise
                        - apply
                        - "off"
                    maxMemory:
                      description: "The most that a JobManager or a TaskManager is grown to. Default: the size that the spec gives it."
                      x-kubernetes-int-or-string: true
                    window:
                      description: "How long the job is measured before any advice, and before it shrinks. At least 1m is used. Default: 24h."
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self.matches('^([0-9]{1,6}[smhd])+$')
                          message: must be a duration such as 30s, 5m, 1h30m or 2d
              required:
                - job
              x-kubernetes-validations:
                - rule: "!has(self.mode) || self.mode != 'session' || has(self.session)"
                  message: mode session needs session.name or session.applicationId
                - rule: "!has(self.mode) || self.mode == 'session' || !has(self.session)"
                  message: "session can only be set in mode session: remove one of the two"
                - rule: "!self.job.multiPart || (!has(self.session) && (!has(self.mode) || self.mode == 'application'))"
                  message: "job.multiPart needs mode: application, where main() runs in a JobManager of its own"
                - rule: "!self.job.multiPart || !has(self.autoscaler)"
                  message: "the autoscaler is for streaming jobs, and job.multiPart for bounded ones: remove one of the two"
                - rule: "!has(self.session) || !has(self.sizing) || !has(self.sizing.mode) || self.sizing.mode != 'apply'"
                  message: sizing.mode apply cannot be set for a job in a session, whose memory is that of the FlinkSession
                - rule: "!(has(self.session) && has(dyn(self).jobManager))"
                  message: "jobManager cannot be set for a job in a session: it goes on the FlinkSession"
                - rule: "!(has(self.session) && has(dyn(self).taskManager))"
                  message: "taskManager cannot be set for a job in a session: it goes on the FlinkSession"
                - rule: "!(has(self.session) && has(dyn(self).yarn))"
                  message: "yarn cannot be set for a job in a session: it goes on the FlinkSession"
                - rule: "!(has(self.session) && has(dyn(self).logConfiguration))"
                  message: "logConfiguration cannot be set for a job in a session: it goes on the FlinkSession"
                - rule: "!(has(self.session) && has(dyn(self).flinkVersion))"
                  message: "flinkVersion cannot be set for a job in a session: it goes on the FlinkSession"
                - rule: "!(has(self.session) && has(dyn(self).recovery))"
                  message: "recovery cannot be set for a job in a session: it goes on the FlinkSession"
                - rule: "!(has(self.session) && has(self.files)) || has(self.job.python)"
                  message: "files cannot be set for a job in a session: it goes on the FlinkSession"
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
                job:
                  description: The current or last run.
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
                    restoredFrom:
                      description: The snapshot that this run started from.
                      type: string
                    operators:
                      description: "For a run that has taken over another revision's state: what has become of each stateful operator's."
                      type: array
                      items:
                        type: string
                    health:
                      description: How the run is doing, whatever has become of the last edit. Absent once it has ended.
                      type: string
                      enum:
                        - starting
                        - working
                        - stuck
                        - restarting
                        - crashLooping
                        - unknown
                  required:
                    - id
                revision:
                  description: What runs now. After a rollback, that is not what the spec asks for.
                  type: object
                  properties:
                    generation:
                      description: The newest generation of the spec that asked for it.
                      type: integer
                    jarURI:
                      description: Where its jar came from.
                      type: string
                    jarSha256:
                      description: The SHA-256 of that jar.
                      type: string
                    distribution:
                      description: The YarnCluster's name for its Flink; absent in a session.
                      type: string
                    flinkVersion:
                      description: The version that its JobManager reports.
                      type: string
                lastIncident:
                  description: The last failure, restart or rollback. `flink-yarn history` has the earlier ones.
                  type: object
                  properties:
                    time:
                      type: string
                      format: date-time
                      description: When it last happened.
                    reason:
                      type: string
                      description: The cause, as one CamelCase word.
                    message:
                      type: string
                      description: The cause, for a person.
                  required:
                    - time
                    - reason
                    - message
                result:
                  description: What the job produced, once it has ended.
                  type: object
                  properties:
                    netRuntimeMs:
                      description: How long it ran, in milliseconds.
                      type: integer
                    accumulators:
                      description: The final values of its accumulators.
                      type: object
                      additionalProperties:
                        type: string
                    jobs:
                      description: Each job of a multi-part program.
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
                          netRuntimeMs:
                            description: How long it ran, in milliseconds.
                            type: integer
                          accumulators:
                            description: The final values of its accumulators.
                            type: object
                            additionalProperties:
                              type: string
                        required:
                          - id
                lastSavepoint:
                  description: The newest savepoint of a stop or of a FlinkSavepoint.
                  type: object
                  properties:
                    path:
                      type: string
                      description: Where it is.
                    time:
                      description: When it was taken.
                      type: string
                      format: date-time
                  required:
                    - path
                parallelism:
                  description: The parallelism that it runs with, for the scale subresource.
                  type: integer
                  minimum: -2147483648
                  maximum: 2147483647
                selector:
                  description: A label selector that matches no pod. HPA and KEDA require one.
                  type: string
                autoscaler:
                  description: What the autoscaler has decided.
                  type: object
                  properties:
                    reason:
                      type: string
                      description: The last decision, or why there is none, as one CamelCase word.
                    message:
                      type: string
                      description: The same for a person, with the numbers.
                    lastDecisionTime:
                      description: When it last decided.
                      type: string
                      format: date-time
                    vertices:
                      description: The vertices that it has sized.
                      type: array
                      items:
                        type: object
                        properties:
                          id:
                            type: string
                            description: Flink's vertex id.
                          name:
                            type: string
                            description: The operators in it.
                          parallelism:
                            type: integer
                            description: What the autoscaler gives it, or in mode advise would give it.
                        required:
                          - id
                          - name
                          - parallelism
                  required:
                    - reason
                    - message
                sizing:
                  description: The memory that its own cluster has, has used, and should have.
                  type: object
                  properties:
                    jobManager:
                      description: The JobManager's memory.
                      type: object
                      properties:
                        memory:
                          type: integer
                          description: What each has now, in MiB.
                        used:
                          description: The most that one had used when the advice last changed, in MiB.
                          type: integer
                        advised:
                          type: integer
                          description: What each should have, in MiB.
                      required:
                        - memory
                        - advised
                    taskManager:
                      description: A TaskManager's memory.
                      type: object
                      properties:
                        memory:
                          type: integer
                          description: What each has now, in MiB.
                        used:
                          description: The most that one had used when the advice last changed, in MiB.
                          type: integer
                        advised:
                          type: integer
                          description: What each should have, in MiB.
                      required:
                        - memory
                        - advised
                    taskManagers:
                      description: How many TaskManagers there were.
                      type: integer
                    message:
                      type: string
                      description: The reasons for the advice, or why there is none.
                    flinkConfiguration:
                      description: The options that divide the advised memory. They go into the spec together with the two sizes.
                      type: object
                      additionalProperties:
                        type: string
                  required:
                    - message
                findings:
                  description: Why it is slow, or will be. A healthy job has none.
                  type: array
                  items:
                    type: object
                    properties:
                      reason:
                        type: string
                        enum:
                          - HotKey
                          - SlowSink
                          - GarbageCollection
                          - WatermarkStuck
                          - StateGrowing
                        description: What was found.
                      vertex:
                        description: The vertex that it is about, if it is about one.
                        type: string
                      since:
                        type: string
                        format: date-time
                        description: When it was found.
                      message:
                        type: string
                        description: The figures of that time, and what to do.
                    required:
                      - reason
                      - since
                      - message
              required:
                - observedGeneration
          required:
            - spec
          description: An Apache Flink job that runs on Hadoop YARN.
