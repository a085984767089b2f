# This gives each pod its name.
apiVersion: v1
kind: Service
metadata:
  name: {{ include "tminus.name" . }}-nodes
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "tminus.labels" . | nindent 4 }}
    app.kubernetes.io/component: nodes
spec:
  clusterIP: None
  # No pod is ready before it has found the others.
  publishNotReadyAddresses: true
  selector: {{- include "tminus.selector" . | nindent 4 }}
  ports:
    - {name: client, port: 9876, targetPort: client}
    - {name: peer, port: 9877, targetPort: peer}
    - {name: gossip, port: 9878, targetPort: gossip}
    - {name: gossip-udp, port: 9878, targetPort: gossip-udp, protocol: UDP}
    - {name: http, port: 9879, targetPort: http}
