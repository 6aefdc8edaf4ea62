{{- /* Helm never upgrades a crds/ folder, so these are templates. That of YarnCluster is in charts/crds, and the operator upgrades it. */}}
{{- if .Values.crds.install }}
{{- range $path, $_ := .Files.Glob "definitions/*.yaml" }}
{{ $.Files.Get $path }}
{{- end }}
{{- end }}
