{{- if .Values.rbac.create }}
{{- include "operator.grant" (list . "clusters" "") }}
{{- include "operator.grant" (list . "lease" .Release.Namespace) }}
{{- if .Values.rbac.leaseForAll }}
{{- include "operator.grant" (list . "attendance" .Release.Namespace) }}
{{- end }}
{{- include "operator.grant" (list . "keyring" .Release.Namespace) }}
{{- if .Values.crds.install }}
{{- include "operator.grant" (list . "crd" "") }}
{{- end }}
{{- range .Values.namespaces | default (list "") }}
{{- include "operator.grant" (list $ "jobs" .) }}
{{- end }}
{{- if include "operator.hasSelfService" . }}
{{- include "operator.grant" (list . "self-service" "") }}
{{- include "operator.grant" (list . "certificate" .Release.Namespace) }}
{{- /* Some platforms allow no Role of ours in kube-system, but a binding of the built-in one. */}}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ include "operator.name" . }}-authentication-reader
  namespace: kube-system
  labels:
    {{- include "operator.labels" . | nindent 4 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: extension-apiserver-authentication-reader}
subjects:
  - {kind: ServiceAccount, name: {{ include "operator.serviceAccount" . }}, namespace: {{ .Release.Namespace | quote }}}
{{- end }}
{{- if .Values.namespaces }}
{{- /* Kubernetes keeps the Events of a cluster-scoped resource in "default". */}}
{{- include "operator.grant" (list . "events" "default") }}
{{- $named := dig "hadoopConfigRef" "namespace" .Release.Namespace .Values.yarnCluster.spec }}
{{- range concat (list .Release.Namespace $named) .Values.rbac.configNamespaces | uniq }}
{{- include "operator.grant" (list $ "config" .) }}
{{- end }}
{{- end }}
{{- end }}
