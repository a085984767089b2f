apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "tminus.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tminus.labels" . | nindent 4 }}
data:
  broker.conf: |
    {{- include "tminus.brokerConf" . | nindent 4 }}
