{{- define "operator.container" }}
name: operator
args:
  - operator
  - --listen=:8080
  {{- /* With one replica too: a rolling update overlaps two. */}}
  - --leader-elect
  - --lease={{ include "operator.name" . }}
  {{- if .Values.crds.install }}
  - --update-crd
  {{- end }}
  {{- include "operator.commonArgs" . | nindent 2 }}
ports:
  - {name: http, containerPort: 8080}
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  failureThreshold: 60
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: /readyz, port: http}
  periodSeconds: 5
  timeoutSeconds: 5
resources: {{ toJson .Values.resources }}
{{- end }}
{{- include "operator.workload" (dict "root" . "name" (include "operator.name" .) "selector" (include "operator.selector" .) "container" (include "operator.container" .) "callers" (.Values.networkPolicy).metricsFrom) }}
