{{/* What the operator may do, by purpose. Finalizers are patched; a status is updated. */}}
{{- define "operator.rules" -}}
clusters:
  - {apiGroups: [flinkyarn.io], resources: [yarnclusters], verbs: [get, list, watch, patch]}
  - {apiGroups: [flinkyarn.io], resources: [flinkrollouts], verbs: [get, list, watch]}
  - {apiGroups: [flinkyarn.io], resources: [yarnclusters/status, flinkrollouts/status], verbs: [update]}
jobs:
  - {apiGroups: [flinkyarn.io], resources: [flinkjobs, flinkbluegreenjobs, flinksessions, flinksavepoints], verbs: [get, list, watch, patch]}
  - {apiGroups: [flinkyarn.io], resources: [flinkjobs/status, flinkbluegreenjobs/status, flinksessions/status, flinksavepoints/status], verbs: [update]}
  # For the sides of a FlinkBlueGreenJob, and for ttlSecondsAfterFinished.
  - {apiGroups: [flinkyarn.io], resources: [flinkjobs], verbs: [create, update, delete]}
  # For a switch between those sides, and for savepoints.schedule and savepoints.keep.
  - {apiGroups: [flinkyarn.io], resources: [flinksavepoints], verbs: [create, update, delete]}
  # It reads those that a job names, and keeps each job's client configuration in one.
  - {apiGroups: [""], resources: [configmaps], verbs: [get, list, watch, create, update, delete]}
  - {apiGroups: [""], resources: [secrets], verbs: [get]}
  - {apiGroups: [""], resources: [events], verbs: [create]}
config:
  - {apiGroups: [""], resources: [configmaps, secrets], verbs: [get]}
events:
  - {apiGroups: [""], resources: [events], verbs: [create]}
keyring:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [flink-yarn-keyring], verbs: [get, update]}
self-service:
  - {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
  # For its caBundle.
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], resourceNames: [v1beta1.subresources.flinkyarn.io], verbs: [get, patch]}
certificate:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [{{ include "operator.selfService" . }}], verbs: [get]}
crd:
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], resourceNames: [yarnclusters.flinkyarn.io], verbs: [patch]}
lease:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "operator.name" . }}], verbs: [get, update]}
# For every user, whose console and command line then tell when no operator is at work.
attendance:
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "operator.name" . }}], verbs: [get]}
{{- end }}

{{/* Grants the rules of one purpose. Takes the root, the purpose and a namespace, or "" for the whole cluster. */}}
{{- define "operator.grant" }}
{{- $root := index . 0 }}
{{- $purpose := index . 1 }}
{{- $namespace := index . 2 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" (printf "%s-%s" (include "operator.name" $root) $purpose) "labels" (include "operator.labels" $root | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- get (include "operator.rules" $root | fromYaml) $purpose | toYaml | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ $metadata.name }}}
subjects:
{{- if eq $purpose "attendance" }}
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: "system:authenticated"}
{{- else }}
  - {kind: ServiceAccount, name: {{ include "operator.serviceAccount" $root }}, namespace: {{ $root.Release.Namespace | quote }}}
{{- end }}
{{- end }}
