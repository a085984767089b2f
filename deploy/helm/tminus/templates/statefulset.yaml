{{- $name := include "tminus.name" . }}
{{- $own := printf "$(POD_NAME).%s:9876" (include "tminus.podDomain" .) }}
{{- $repository := required "image.repository is missing: build deploy/Dockerfile, push the image, and name it" .Values.image.repository }}
{{- $tag := required "image.tag is missing: give the tag that the image was pushed with" .Values.image.tag }}
{{- $httpHosts := concat (list $name (printf "%s.%s" $name .Release.Namespace) (printf "%s.%s.svc" $name .Release.Namespace) (include "tminus.serviceHost" .)) .Values.httpHosts }}
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ $name }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "tminus.labels" . | nindent 4 }}
spec:
  replicas: {{ .Values.replicas }}
  serviceName: {{ $name }}-nodes
  # The first pod is not ready until the others run. Upgrades still go one pod at a time.
  podManagementPolicy: Parallel
  updateStrategy: {type: RollingUpdate}
  minReadySeconds: {{ int .Values.minReadySeconds }}
  selector:
    matchLabels: {{- include "tminus.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "tminus.selector" . | nindent 8 }}
      annotations: {{- merge (dict "checksum/settings" (include "tminus.brokerConf" . | sha256sum)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      automountServiceAccountToken: false
      # A Service named tminus would set TMINUS_PORT and more, which a node reads as settings.
      enableServiceLinks: false
      # Besides its wait, a drain takes 20 s at most, and a stop is given 30 s.
      terminationGracePeriodSeconds: {{ add .Values.drainSeconds 50 }}
      securityContext: {{- toYaml .Values.podSecurityContext | nindent 8 }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- with .Values.priorityClassName }}
      priorityClassName: {{ quote . }}
      {{- end }}
      {{- with .Values.nodeSelector }}
      nodeSelector: {{- toYaml . | nindent 8 }}
      {{- end }}
      {{- with .Values.tolerations }}
      tolerations: {{- toYaml . | nindent 8 }}
      {{- end }}
      affinity:
        podAntiAffinity:
          {{- $term := dict "topologyKey" .Values.antiAffinity.topologyKey "labelSelector" (dict "matchLabels" (include "tminus.selector" . | fromYaml)) }}
          {{- if .Values.antiAffinity.required }}
          requiredDuringSchedulingIgnoredDuringExecution: {{- list $term | toYaml | nindent 12 }}
          {{- else }}
          preferredDuringSchedulingIgnoredDuringExecution: {{- list (dict "weight" 100 "podAffinityTerm" $term) | toYaml | nindent 12 }}
          {{- end }}
      containers:
        - name: tminus
          image: {{ printf "%s:%s" $repository $tag | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - serve
            - --config=/etc/tminus/settings/broker.conf
            - --data=/var/lib/tminus
            # Where the pod has IPv6, this listens on that too.
            - --listen=0.0.0.0:9876
            - {{ printf "--advertise=%s" (.Values.advertise | default $own) | quote }}
            - --advertise-peer={{ $own }}
            - {{ printf "--join=%s" (include "tminus.join" .) | quote }}
            - --expect={{ .Values.replicas }}
            - {{ printf "--broker-name=%s" .Values.brokerName | quote }}
            - {{ printf "--http-host=%s" (join "," $httpHosts) | quote }}
            - --certs=/etc/tminus/keys
            - --admin-secret-file=/etc/tminus/keys/admin.secret
            {{- if .Values.tls }}
            - --tls-cert=/etc/tminus/keys/node.crt
            - --tls-key=/etc/tminus/keys/node.key
            {{- end }}
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            # The rest is for the drain, and for commands that are run in the pod.
            - {name: TMINUS_SERVER, value: "127.0.0.1:9876"}
            - {name: TMINUS_USER, value: admin}
            - {name: TMINUS_SECRET_FILE, value: /etc/tminus/keys/admin.secret}
            {{- if .Values.tls }}
            - {name: TMINUS_TLS_CA, value: /etc/tminus/keys/ca.crt}
            {{- end }}
          ports:
            - {name: vip, containerPort: 9874}
            - {name: client, containerPort: 9876}
            - {name: peer, containerPort: 9877}
            - {name: gossip, containerPort: 9878}
            - {name: gossip-udp, containerPort: 9878, protocol: UDP}
            - {name: http, containerPort: 9879}
          # /healthz needs no peer and no leader, since a restart would bring neither back.
          startupProbe:
            httpGet:
              path: /healthz
              {{- include "tminus.httpGet" . | nindent 14 }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: {{ div .Values.startupSeconds 2 }}
          livenessProbe:
            httpGet:
              path: /healthz
              {{- include "tminus.httpGet" . | nindent 14 }}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # No node is ready during an election, but each holds requests through it.
          readinessProbe:
            httpGet:
              path: /readyz
              {{- include "tminus.httpGet" . | nindent 14 }}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          {{- if gt (int .Values.replicas) 1 }}
          lifecycle:
            preStop:
              exec:
                command: [tminus, drain, "--wait={{ int .Values.drainSeconds }}s", "127.0.0.1:9876"]
          {{- end }}
          resources: {{- toYaml .Values.resources | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - {name: data, mountPath: /var/lib/tminus}
            - {name: keys, mountPath: /etc/tminus/keys, readOnly: true}
            - {name: settings, mountPath: /etc/tminus/settings, readOnly: true}
      volumes:
        - name: keys
          secret:
            secretName: {{ include "tminus.keysSecret" . | quote }}
            defaultMode: 288 # 0440
            # By name, so that ca.key stays off the pods even if the Secret has it.
            items:
              {{- range list "ca.crt" "node.crt" "node.key" "gossip.key" "admin.secret" }}
              - {key: {{ . }}, path: {{ . }}}
              {{- end }}
        - name: settings
          configMap: {name: {{ $name }}}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
