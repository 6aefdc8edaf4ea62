# docs/install.md describes each value.
image:
  repository: flink-yarn-operator
  tag: "" # the chart's appVersion
  pullPolicy: IfNotPresent
imagePullSecrets: []
replicas: 2
logLevel: info

# The namespaces whose jobs it runs. Empty: all.
namespaces: []

crds:
  install: true

serviceAccount:
  create: true
  name: "" # that of the Deployment
  annotations: {}

rbac:
  create: true
  # Lets the built-in view, edit and admin roles use jobs, sessions and savepoints.
  aggregate: true
  # Lets every user read the operator's Lease, to see whether a status is current.
  leaseForAll: true
  # With `namespaces`: further namespaces that hold a YarnCluster's ConfigMap or Secrets.
  configNamespaces: []

# Serves subresources.flinkyarn.io, so that developers need no route to Hadoop. One release in a cluster can have it.
selfService:
  enabled: false
  # Which built-in role may read logs, and open Flink's web UI: view, edit or none. Both can show secrets and records.
  logsFor: edit
  flinkUiFor: edit
  resources:
    requests: {cpu: 50m, memory: 128Mi}
    limits: {memory: 2Gi}

yarnCluster:
  create: false
  name: default
  # Needs `distributions` and `tenants`. Unless told otherwise, it reads ConfigMap hadoop-conf in this namespace.
  spec: {}
  # Makes that ConfigMap, from file names and their text. A name with no dot gets ".xml".
  hadoopConfig: {}

# For Hadoop host names that the cluster's DNS does not know.
hostAliases: []
dnsPolicy: ClusterFirst
dnsConfig: {}

resources:
  requests: {cpu: 100m, memory: 256Mi}
  limits: {memory: 1Gi}
# Holds jars and files while they are checked.
tempVolume:
  sizeLimit: 8Gi

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  seccompProfile: {type: RuntimeDefault}
podDisruptionBudget:
  create: true
networkPolicy:
  create: false
  # Who may read metrics, and who may call self-service, as NetworkPolicy peers. Empty: anybody.
  metricsFrom: []
  apiServerFrom: []
  # NetworkPolicy egress rules. Empty: no limit.
  egress: []

env: []
volumes: []
volumeMounts: []
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

monitoring:
  # These two need the Prometheus Operator's CRDs.
  serviceMonitor: false
  alerts: false
  # Where people can read docs/runbook.md. Each alert links to its entry there.
  runbookUrl: docs/runbook.md
  # A ConfigMap for Grafana's dashboard sidecar.
  dashboard: false
  # What your Prometheus selects by.
  labels: {}
