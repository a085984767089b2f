apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ include "tminus.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tminus.labels" . | nindent 4 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- include "tminus.selector" . | nindent 6 }}
