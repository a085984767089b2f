{{- if .Values.serviceMonitor.enabled }}
{{- $name := include "tminus.name" . }}
{{- $login := .Values.serviceMonitor.loginSecret | default (printf "%s-monitor" $name) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- merge (include "tminus.labels" . | fromYaml) .Values.serviceMonitor.labels | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels:
      {{- include "tminus.selector" . | nindent 6 }}
      app.kubernetes.io/component: nodes
  endpoints:
    - port: http
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
      basicAuth:
        username: {name: {{ quote $login }}, key: username}
        password: {name: {{ quote $login }}, key: password}
      scheme: {{ ternary "https" "http" .Values.tls }}
      {{- if .Values.tls }}
      tlsConfig:
        serverName: {{ include "tminus.serviceHost" . }}
        ca:
          secret: {name: {{ include "tminus.keysSecret" . | quote }}, key: ca.crt}
      {{- end }}
      relabelings:
        # The alerts and the dashboard expect a job for each Raft group, whose name starts with tminus.
        - {action: replace, targetLabel: job, replacement: "tminus/{{ .Release.Namespace }}/{{ .Release.Name }}"}
        # A pod's address changes, and its name does not.
        - {action: replace, targetLabel: instance, sourceLabels: [__meta_kubernetes_pod_name]}
{{- end }}
