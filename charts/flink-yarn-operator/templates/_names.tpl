{{- define "operator.name" -}}
{{- $name := contains .Chart.Name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "operator.serviceAccount" -}}
{{- .Values.serviceAccount.name | default (include "operator.name" .) -}}
{{- end }}

{{/* Names its Deployment, its Service and its Secret. */}}
{{- define "operator.selfService" -}}
{{- include "operator.name" . | trunc 50 | trimSuffix "-" }}-self-service
{{- end }}

{{/* `helm upgrade --reuse-values` from an older chart leaves selfService out. */}}
{{- define "operator.hasSelfService" -}}
{{- if (.Values.selfService).enabled }}true{{ end -}}
{{- end }}

{{- define "operator.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* It has another name, because the selector of the operator's Deployment cannot change. */}}
{{- define "operator.selfServiceSelector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}-self-service
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "operator.labels" -}}
{{ include "operator.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* Ends inside the labels, so that more can follow. */}}
{{- define "operator.metadata" -}}
name: {{ include "operator.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "operator.labels" . | nindent 2 }}
{{- end }}

{{/* The YarnCluster's spec, which reads ConfigMap hadoop-conf unless it finds Hadoop some other way. */}}
{{- define "operator.clusterSpec" -}}
{{- $spec := deepCopy .Values.yarnCluster.spec -}}
{{- if and (not $spec.hadoopConfigRef) (or .Values.yarnCluster.hadoopConfig (not $spec.hadoopProperties)) -}}
{{- $_ := set $spec "hadoopConfigRef" (dict "namespace" .Release.Namespace "name" "hadoop-conf") -}}
{{- end -}}
{{- toYaml $spec -}}
{{- end }}
