{{/* A Deployment with its disruption budget and its NetworkPolicy. Takes the root, a name, a selector and what is the container's own. */}}
{{- define "operator.workload" }}
{{- $root := .root }}
{{- $values := $root.Values }}
{{- $selector := fromYaml .selector }}
{{- $metadata := dict "name" .name "namespace" $root.Release.Namespace "labels" (include "operator.labels" $root | fromYaml) }}
{{- $container := fromYaml .container }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  replicas: {{ $values.replicas }}
  selector:
    matchLabels: {{ toJson $selector }}
  template:
    metadata:
      labels:
        {{- merge (dict) $selector $metadata.labels $values.podLabels | toYaml | nindent 8 }}
      {{- with $values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "operator.serviceAccount" $root }}
      enableServiceLinks: false
      securityContext:
        {{- toYaml $values.podSecurityContext | nindent 8 }}
      {{- range $field := list "imagePullSecrets" "hostAliases" "dnsPolicy" "dnsConfig" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
      {{- with get $values $field }}
      {{- dict $field . | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {{ toJson $selector }}
      containers:
        - image: {{ printf "%s:%s" $values.image.repository ($values.image.tag | default $root.Chart.AppVersion | toJson | trimAll "\"") | quote }}
          imagePullPolicy: {{ $values.image.pullPolicy }}
          {{- toYaml $container | nindent 10 }}
          env:
            {{- prepend $values.env (dict "name" "TMPDIR" "value" "/tmp") | toYaml | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            {{- prepend $values.volumeMounts (dict "name" "temp" "mountPath" "/tmp") | toYaml | nindent 12 }}
      volumes:
        {{- prepend $values.volumes (dict "name" "temp" "emptyDir" $values.tempVolume) | toYaml | nindent 8 }}
{{- if $values.podDisruptionBudget.create }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27.0-0" $root.Capabilities.KubeVersion.Version }}
  # Pods that keep crashing must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels: {{ toJson $selector }}
{{- end }}
{{- if ($values.networkPolicy).create }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  podSelector:
    matchLabels: {{ toJson $selector }}
  policyTypes: [Ingress{{ if $values.networkPolicy.egress }}, Egress{{ end }}]
  ingress:
    - ports: [{port: {{ (first $container.ports).containerPort }}}]
      {{- with .callers }}
      from: {{ toJson . }}
      {{- end }}
  {{- with $values.networkPolicy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
{{- end }}

{{- define "operator.commonArgs" -}}
- --log-level={{ .Values.logLevel }}
{{- with .Values.namespaces }}
- --namespaces={{ join "," . }}
{{- end }}
{{- end }}
