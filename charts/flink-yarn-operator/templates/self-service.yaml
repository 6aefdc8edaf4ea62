{{- define "operator.selfServiceContainer" }}
name: self-service
args:
  - self-service
  - --listen=:8443
  - --service={{ include "operator.selfService" . }}
  {{- include "operator.commonArgs" . | nindent 2 }}
ports:
  - {name: self-service, containerPort: 8443}
readinessProbe:
  tcpSocket: {port: self-service}
  periodSeconds: 5
resources: {{ toJson .Values.selfService.resources }}
{{- end }}
{{- if include "operator.hasSelfService" . }}
{{- /* An APIService that is down holds up the deletion of every namespace, so it must not depend on the operator's pods. */}}
{{- include "operator.workload" (dict "root" . "name" (include "operator.selfService" .) "selector" (include "operator.selfServiceSelector" .) "container" (include "operator.selfServiceContainer" .) "callers" (.Values.networkPolicy).apiServerFrom) }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ include "operator.selfService" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "operator.labels" . | nindent 4 }}
spec:
  selector:
    {{- include "operator.selfServiceSelector" . | nindent 4 }}
  ports:
    - {name: https, port: 443, targetPort: self-service}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata:
  name: v1beta1.subresources.flinkyarn.io
  labels:
    {{- include "operator.labels" . | nindent 4 }}
spec:
  # The pods add the caBundle.
  group: subresources.flinkyarn.io
  version: v1beta1
  groupPriorityMinimum: 100
  versionPriority: 100
  service: {name: {{ include "operator.selfService" . }}, namespace: {{ .Release.Namespace | quote }}, port: 443}
{{- if .Values.rbac.create }}
{{- $roles := list
  (list "inspect" "view" "get" "flinkjobs/live flinksessions/live flinkjobs/history yarnclusters/capacity")
  (list "deploy" "edit" "create" "flinkjobs/plan flinksessions/plan jars/proxy")
  (list "logs" (.Values.selfService.logsFor | default "edit") "get" "flinkjobs/log flinksessions/log")
  (list "flink-ui" (.Values.selfService.flinkUiFor | default "edit") "get" "flinkjobs/proxy flinksessions/proxy") }}
{{- range $roles }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ include "operator.name" $ }}-{{ index . 0 }}
  labels:
    {{- include "operator.labels" $ | nindent 4 }}
    {{- if and $.Values.rbac.aggregate (ne (index . 1) "none") }}
    rbac.authorization.k8s.io/aggregate-to-{{ index . 1 }}: "true"
    {{- end }}
rules:
  - apiGroups: [subresources.flinkyarn.io]
    resources: {{ index . 3 | splitList " " | toJson }}
    verbs: [{{ index . 2 }}]
{{- end }}
{{- end }}
{{- end }}
