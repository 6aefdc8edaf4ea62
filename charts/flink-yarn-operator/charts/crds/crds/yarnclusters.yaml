---
# Generated from src/api by `make crds`.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: yarnclusters.flinkyarn.io
  annotations:
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  group: flinkyarn.io
  scope: Cluster
  names:
    kind: YarnCluster
    plural: yarnclusters
    singular: yarncluster
    shortNames:
      - yc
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
        - name: Hadoop
          type: string
          jsonPath: .status.hadoopVersion
        - name: Nodes
          type: integer
          jsonPath: .status.size.nodes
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
                hadoopConfigRef:
                  description: A ConfigMap made from HADOOP_CONF_DIR, as it is.
                  type: object
                  properties:
                    namespace:
                      type: string
                      minLength: 1
                      maxLength: 63
                      description: Its namespace.
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: Its name.
                  required:
                    - namespace
                    - name
                hadoopProperties:
                  description: Hadoop properties, on top of the ConfigMap or in its place.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                endpoints:
                  description: Full API prefixes that replace the addresses in Hadoop's configuration, for Knox or HttpFS.
                  type: object
                  properties:
                    resourceManagers:
                      description: Such as https://knox/gateway/a/resourcemanager/v1/cluster.
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        pattern: ^https?:\/\/\S+$
                    webHdfs:
                      description: Such as https://httpfs:14000/webhdfs/v1.
                      maxItems: 32
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        pattern: ^https?:\/\/\S+$
                    basicAuthSecretRef:
                      description: A Secret with the username and password for these prefixes.
                      type: object
                      properties:
                        namespace:
                          type: string
                          minLength: 1
                          maxLength: 63
                          description: Its namespace.
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: Its name.
                      required:
                        - namespace
                        - name
                tlsSecretRef:
                  description: A Secret with ca.crt for Hadoop's servers, and perhaps tls.crt and tls.key to show them.
                  type: object
                  properties:
                    namespace:
                      type: string
                      minLength: 1
                      maxLength: 63
                      description: Its namespace.
                    name:
                      type: string
                      minLength: 1
                      maxLength: 253
                      description: Its name.
                  required:
                    - namespace
                    - name
                flinkRest:
                  description: How JobManagers' REST ports are guarded.
                  type: object
                  properties:
                    managedTls:
                      description: Turns mutual TLS on, with a key that the operator makes and keeps in a Secret of its own namespace.
                      type: boolean
                    keyNonce:
                      description: Change it to have the operator replace its key. No job restarts.
                      type: integer
                    tlsSecretRef:
                      description: A Secret with the operator's tls.crt and tls.key. JobManagers admit it, or whomever its ca.crt vouches for.
                      type: object
                      properties:
                        namespace:
                          type: string
                          minLength: 1
                          maxLength: 63
                          description: Its namespace.
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: Its name.
                      required:
                        - namespace
                        - name
                    allowOpenSubmit:
                      description: Lets kerberised tenants' clusters take jars without TLS, from anybody who can reach them.
                      type: boolean
                  x-kubernetes-validations:
                    - rule: "!(has(self.managedTls) && self.managedTls && has(self.tlsSecretRef))"
                      message: "managedTls and tlsSecretRef each give the key: remove one of the two"
                distributions:
                  minItems: 1
                  maxItems: 100
                  type: array
                  items:
                    type: object
                    properties:
                      name:
                        type: string
                        minLength: 1
                        maxLength: 63
                        description: What flinkVersion calls it. Quote a name such as "1.20".
                      path:
                        type: string
                        minLength: 1
                        maxLength: 4096
                        description: A folder on HDFS that holds lib/, and perhaps plugins/ and opt/.
                      hadoopClasspath:
                        description: "Where Hadoop's jars are on the nodes. Default: yarn.application.classpath."
                        maxItems: 1000
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 4096
                      javaHome:
                        description: "The Java installation on the nodes. Default: the NodeManager's."
                        type: string
                        minLength: 1
                        maxLength: 4096
                    required:
                      - name
                      - path
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys:
                    - name
                  description: The Flink versions on offer; the first is the default.
                flinkConfiguration:
                  description: Flink options, under the tenant's and the job's.
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                logConfiguration:
                  description: Logging files by name, under the tenant's and the job's.
                  type: object
                  additionalProperties:
                    type: string
                  maxProperties: 32
                drainNodes:
                  default: true
                  description: Moves jobs and sessions off nodes that YARN is decommissioning.
                  type: boolean
                recovery:
                  description: How a Flink cluster is replaced when its node falls silent.
                  type: object
                  properties:
                    takeoverAfter:
                      description: "The default for its jobs and sessions. Default: heartbeat.timeout and 10s more."
                      type: string
                      minLength: 1
                      maxLength: 32
                      x-kubernetes-validations:
                        - rule: self == 'never' || (self.matches('^([0-9]{1,6}[smhd])+$') && !self.matches('^(0+[smhd])*0*[0-9]s(0+[smhd])*$') && !self.matches('^(0+[smhd])+$'))
                          message: must be never, or a duration of at least 10s, such as 15s or 2m
                ownerId:
                  description: "With the same id, a rebuilt Kubernetes cluster picks its jobs up again. Default: this resource's UID."
                  type: string
                  minLength: 1
                  maxLength: 63
                  pattern: ^[A-Za-z0-9][A-Za-z0-9._-]*$
                maintenance:
                  description: hold starts and stops nothing; suspend stops every job with a savepoint until it is removed.
                  type: string
                  enum:
                    - hold
                    - suspend
                launchesPerMinute:
                  description: "How many YARN applications may be launched; beyond it, namespaces take turns. Default: 120."
                  type: integer
                  minimum: 1
                  maximum: 60000
                tenants:
                  minItems: 1
                  maxItems: 10000
                  type: array
                  items:
                    type: object
                    properties:
                      namespaces:
                        minItems: 1
                        maxItems: 10000
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 63
                        description: The namespaces that it covers; "*" means all.
                      user:
                        type: string
                        minLength: 1
                        maxLength: 256
                        pattern: ^[^\s/:]+$
                        description: The Hadoop user that their jobs run as.
                      queues:
                        description: "The queues that they may use; the first is the default. Absent: any."
                        minItems: 1
                        maxItems: 1000
                        type: array
                        items:
                          type: string
                          minLength: 1
                          maxLength: 1024
                      stateDir:
                        description: "The HDFS folder for checkpoints, savepoints and staged files. Default: /user/<user>/flink-yarn."
                        type: string
                        minLength: 1
                        maxLength: 4096
                      artifactSources:
                        description: Where jars and files may come from, besides HDFS, which is read as the user.
                        maxItems: 1000
                        type: array
                        items:
                          type: object
                          properties:
                            prefix:
                              type: string
                              minLength: 1
                              maxLength: 4096
                              pattern: ^https?:\/\/\S+$
                              description: URLs that start with this may be fetched.
                            secretRef:
                              description: A Secret with a token, or with a username and a password.
                              type: object
                              properties:
                                namespace:
                                  type: string
                                  minLength: 1
                                  maxLength: 63
                                  description: Its namespace.
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: Its name.
                              required:
                                - namespace
                                - name
                          required:
                            - prefix
                      objectStores:
                        description: Where on S3, or on a store that is compatible with it, their jobs may keep state, jars and files.
                        maxItems: 100
                        type: array
                        items:
                          type: object
                          properties:
                            prefix:
                              type: string
                              minLength: 1
                              maxLength: 4096
                              pattern: ^s3[ap]?:\/\/[^\s/]+(\/.*)?$
                              description: A bucket or a folder, such as s3://lake/flink/orders/.
                            endpoint:
                              description: "The server, such as https://minio:9000. Default: Amazon's."
                              type: string
                              minLength: 1
                              maxLength: 4096
                              pattern: ^https?:\/\/\S+$
                            region:
                              description: "The bucket's region. Default: the operator's AWS_REGION, or us-east-1."
                              type: string
                              minLength: 1
                              maxLength: 63
                            pathStyle:
                              default: false
                              description: Puts the bucket in the path and not in the host name, as MinIO needs.
                              type: boolean
                            secretRef:
                              description: "A Secret with AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Absent: the identity of the operator's pod."
                              type: object
                              properties:
                                namespace:
                                  type: string
                                  minLength: 1
                                  maxLength: 63
                                  description: Its namespace.
                                name:
                                  type: string
                                  minLength: 1
                                  maxLength: 253
                                  description: Its name.
                              required:
                                - namespace
                                - name
                          required:
                            - prefix
                      flinkConfiguration:
                        description: Flink options, over the cluster's and under the job's.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      logConfiguration:
                        description: Logging files by name, over the cluster's and under the job's.
                        type: object
                        additionalProperties:
                          type: string
                        maxProperties: 32
                      kerberos:
                        description: Their identity on a kerberised cluster.
                        type: object
                        properties:
                          principal:
                            type: string
                            minLength: 1
                            maxLength: 1024
                            pattern: ^[\w./@-]+$
                            description: Such as orders@EXAMPLE.COM. Hadoop must map it to the user.
                          keytabSecretRef:
                            type: object
                            properties:
                              namespace:
                                type: string
                                minLength: 1
                                maxLength: 63
                                description: Its namespace.
                              name:
                                type: string
                                minLength: 1
                                maxLength: 253
                                description: Its name.
                              key:
                                default: keytab
                                description: The key that holds the keytab.
                                type: string
                                minLength: 1
                                maxLength: 253
                            required:
                              - namespace
                              - name
                            description: The Secret with the principal's keytab, which the jobs get too.
                        required:
                          - principal
                          - keytabSecretRef
                      basicAuthSecretRef:
                        description: Their own login at the endpoints, in place of the shared one.
                        type: object
                        properties:
                          namespace:
                            type: string
                            minLength: 1
                            maxLength: 63
                            description: Its namespace.
                          name:
                            type: string
                            minLength: 1
                            maxLength: 253
                            description: Its name.
                        required:
                          - namespace
                          - name
                    required:
                      - namespaces
                      - user
                  description: Who may run jobs, and as whom. The first match wins; a namespace with none runs nothing.
              required:
                - distributions
                - tenants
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
                hadoopVersion:
                  description: The ResourceManager's Hadoop version.
                  type: string
                size:
                  description: What the cluster has in all, used or not.
                  type: object
                  properties:
                    nodes:
                      type: integer
                      description: Active NodeManagers.
                    memoryMB:
                      type: integer
                      description: Their memory, in MiB.
                    vcores:
                      type: integer
                      description: Their virtual cores.
                  required:
                    - nodes
                    - memoryMB
                    - vcores
                resourceManager:
                  description: YARN's REST API.
                  type: object
                  properties:
                    usable:
                      type: boolean
                      description: Whether the last check passed.
                    message:
                      description: Why it did not.
                      type: string
                  required:
                    - usable
                hdfs:
                  description: WebHDFS.
                  type: object
                  properties:
                    usable:
                      type: boolean
                      description: Whether the last check passed.
                    message:
                      description: Why it did not.
                      type: string
                  required:
                    - usable
                distributions:
                  description: Each distribution of the spec.
                  type: array
                  items:
                    type: object
                    properties:
                      usable:
                        type: boolean
                        description: Whether the last check passed.
                      message:
                        description: Why it did not.
                        type: string
                      name:
                        type: string
                        description: Its name in the spec.
                      version:
                        description: The Flink version found there.
                        type: string
                    required:
                      - usable
                      - name
                flinkRest:
                  description: The keys for JobManagers' REST ports.
                  type: object
                  properties:
                    keyring:
                      type: object
                      properties:
                        namespace:
                          type: string
                          minLength: 1
                          maxLength: 63
                          description: Its namespace.
                        name:
                          type: string
                          minLength: 1
                          maxLength: 253
                          description: Its name.
                      required:
                        - namespace
                        - name
                      description: The Secret in which the operator keeps the keys. Back it up.
                    key:
                      description: The id of the key that new applications get.
                      type: string
                    replacedKeys:
                      description: Earlier keys, which are kept until no application trusts them.
                      type: array
                      items:
                        type: object
                        properties:
                          key:
                            type: string
                            description: Its id, which is in the YARN tag flinkyarn-tls:<id>.
                          applications:
                            description: How many still trust it, if YARN says.
                            type: integer
                        required:
                          - key
                  required:
                    - keyring
              required:
                - observedGeneration
          required:
            - spec
          description: A Hadoop cluster, the Flink versions on it, and the namespaces that may use it.
