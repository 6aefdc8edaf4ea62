{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "operator.metadata" . | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels:
      {{- include "operator.selector" . | nindent 6 }}
  endpoints:
    # Keeps `namespace` that of the job, not of the operator.
    - {port: http, path: /metrics, honorLabels: true}
{{- end }}
{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "operator.metadata" . | nindent 2 }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "docs/runbook.md" ($monitoring.runbookUrl | default "docs/runbook.md") | nindent 2 }}
{{- end }}
{{- if $monitoring.dashboard }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "operator.metadata" . | nindent 2 }}
    grafana_dashboard: "1"
data:
  flink-yarn-operator.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
