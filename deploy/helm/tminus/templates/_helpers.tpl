{{/* To cut a long name short could give two releases the same one. */}}
{{- define "tminus.name" -}}
{{- $name := ternary .Release.Name (printf "%s-tminus" .Release.Name) (contains "tminus" .Release.Name) -}}
{{- if not (regexMatch "^[a-z][a-z0-9-]{0,39}$" $name) -}}
{{- fail (printf "the name %q must start with a letter, and have at most 40 letters, digits and dashes; choose another release name" $name) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{- define "tminus.serviceHost" -}}
{{ include "tminus.name" . }}.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{- define "tminus.podDomain" -}}
{{ include "tminus.name" . }}-nodes.{{ .Release.Namespace }}.svc.{{ .Values.clusterDomain }}
{{- end }}

{{- define "tminus.keysSecret" -}}
{{ .Values.keysSecret | default (printf "%s-keys" (include "tminus.name" .)) }}
{{- end }}

{{- define "tminus.selector" -}}
app.kubernetes.io/name: tminus
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "tminus.labels" -}}
{{ include "tminus.selector" . }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
helm.sh/chart: {{ .Chart.Name }}-{{ .Chart.Version | replace "+" "_" }}
{{- end }}

{{- define "tminus.join" -}}
{{- $nodes := list -}}
{{- range until (int .Values.replicas) -}}
{{- $nodes = append $nodes (printf "%s-%d.%s:9876" (include "tminus.name" $) . (include "tminus.podDomain" $)) -}}
{{- end -}}
{{- concat $nodes .Values.join | join "," -}}
{{- end }}

{{- define "tminus.brokerConf" -}}
{{- $own := list "data" "listen" "advertise" "advertisePeer" "join" "expect" "brokerName" "httpHost" "certs" "adminSecretFile" "tlsCert" "tlsKey" "insecure" -}}
# From the chart's value "settings".
{{- range $key, $value := .Values.settings }}
{{- if has $key $own }}
{{- fail (printf "settings.%s is set by the chart; remove it, and see values.yaml" $key) }}
{{- end }}
{{/* Helm would print a large number as 1.073741824e+09. */ -}}
{{ $key }}={{ kindIs "string" $value | ternary $value (toJson $value) }}
{{- end }}
{{- end }}

{{- define "tminus.httpGet" -}}
port: http
scheme: {{ ternary "HTTPS" "HTTP" .Values.tls }}
{{- end }}
