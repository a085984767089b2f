# The name server's address for clients, and the console's.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tminus.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tminus.labels" . | nindent 4 }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "tminus.selector" . | nindent 4 }}
  ports:
    - {name: client, port: 9876, targetPort: client}
    - {name: vip, port: 9874, targetPort: vip}
    - {name: http, port: 9879, targetPort: http}
