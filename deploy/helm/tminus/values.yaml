# No image is published, so build one from deploy/Dockerfile and give both of these.
image:
  repository: ""
  tag: ""
  pullPolicy: IfNotPresent
  pullSecrets: [] # names

# 1, 3, 5 or 7. Three survive the loss of one, and five the loss of two.
replicas: 3

# The Secret with the files of "tminus certs". The default is NAME-keys.
keysSecret: ""

# Whether clients and HTTP must use TLS. Logins, and TLS between nodes, are always on.
tls: true

# Keys of broker.conf, such as messageDelayLevel. A change restarts the pods in turn.
settings: {}

# For a further Raft group: another name, and HOST:PORT of a pod of the first.
brokerName: broker-a
join: []

# HOST:PORT that routes give to clients, if not each pod's own name: a balancer's.
advertise: ""
# More names by which the console may be opened.
httpHosts: []
clusterDomain: cluster.local

service:
  type: ClusterIP
  annotations: {}

# Kubernetes does not let these change after the install.
persistence:
  size: 20Gi
  storageClass: "" # the cluster's default

# A limit on the processor delays timers and causes elections, so there is none.
resources:
  requests: {cpu: 500m, memory: 1Gi}

# How long a pod goes on relaying after it has left the routes, before it is stopped.
# Stock clients ask for routes every 30 s.
drainSeconds: 35
# How long a restarted pod is ready before an upgrade goes on, so that clients' caches of its name expire.
minReadySeconds: 35
# How long a start may take. It replays the log, or waits to be refilled after damage.
startupSeconds: 3600

antiAffinity:
  # With false, pods may share a machine, whose loss may then stop the cluster.
  required: true
  topologyKey: kubernetes.io/hostname
nodeSelector: {}
tolerations: []
priorityClassName: ""
podAnnotations: {}

# Set the three ids to null where the platform assigns them, as OpenShift does.
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}

# This needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  # The Secret with the username and password of a user who has --monitor. The default is NAME-monitor.
  loginSecret: ""
  interval: 15s
  labels: {} # those by which your Prometheus selects ServiceMonitors
