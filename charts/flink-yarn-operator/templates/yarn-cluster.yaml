{{- if .Values.yarnCluster.create }}
{{- $spec := include "operator.clusterSpec" . | fromYaml }}
apiVersion: flinkyarn.io/v1beta1
kind: YarnCluster
metadata:
  name: {{ .Values.yarnCluster.name | quote }}
  labels:
    {{- include "operator.labels" . | nindent 4 }}
  annotations:
    # Its jobs outlive the release, and know their owner by its UID.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  {{- toYaml $spec | nindent 2 }}
{{- with .Values.yarnCluster.hadoopConfig }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- toYaml $spec.hadoopConfigRef | nindent 2 }}
  labels:
    {{- include "operator.labels" $ | nindent 4 }}
data:
  {{- range $name, $text := . }}
  {{ contains "." $name | ternary $name (printf "%s.xml" $name) | quote }}: {{ quote $text }}
  {{- end }}
{{- end }}
{{- else if or .Values.yarnCluster.spec .Values.yarnCluster.hadoopConfig }}
{{- fail "yarnCluster.spec and yarnCluster.hadoopConfig need yarnCluster.create=true" }}
{{- end }}
