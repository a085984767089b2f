# Three nodes on one machine, with TLS and a login. README.md says how to use it.
name: tminus

x-locked-down: &locked-down
  image: tminus
  pull_policy: never
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-node: &node
  <<: *locked-down
  depends_on:
    certs: {condition: service_completed_successfully}
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    TMINUS_JOIN: node1:9876,node2:9876,node3:9876
    TMINUS_CERTS: /etc/tminus
    TMINUS_ADMIN_SECRET_FILE: /etc/tminus/admin.secret
    TMINUS_TLS_CERT: /etc/tminus/node.crt
    TMINUS_TLS_KEY: /etc/tminus/node.key
    # The rest is for commands that are run in the container.
    TMINUS_SERVER: 127.0.0.1:9876
    TMINUS_TLS_CA: /etc/tminus/ca.crt
    TMINUS_USER: admin
    TMINUS_SECRET_FILE: /etc/tminus/admin.secret
  healthcheck:
    # This needs a leader that commits. "tminus status" succeeds without one.
    test: [CMD, tminus, user, list]
    interval: 10s
    timeout: 15s

services:
  # This makes the keys at the first start, and renews the nodes' certificate at each later one.
  certs:
    <<: *locked-down
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [certs, /etc/tminus, --host, "node1,node2,node3"]
    network_mode: none
    volumes: ["certs:/etc/tminus"]

  node1:
    <<: *node
    command: [serve, --advertise, "node1:9876"]
    ports: ["127.0.0.1:9876:9876", "127.0.0.1:9879:9879"]
    volumes: ["certs:/etc/tminus:ro", "data1:/var/lib/tminus"]

  node2:
    <<: *node
    command: [serve, --advertise, "node2:9876"]
    ports: ["127.0.0.1:9886:9876", "127.0.0.1:9889:9879"]
    volumes: ["certs:/etc/tminus:ro", "data2:/var/lib/tminus"]

  node3:
    <<: *node
    command: [serve, --advertise, "node3:9876"]
    ports: ["127.0.0.1:9896:9876", "127.0.0.1:9899:9879"]
    volumes: ["certs:/etc/tminus:ro", "data3:/var/lib/tminus"]

volumes:
  certs:
  data1:
  data2:
  data3:
