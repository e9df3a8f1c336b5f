# From `gradwire export compose`; see docs/containers.md. `docker compose up` trains, and leaves
# the results in runs/. Every variable is optional:
#
#   GRADWIRE_EXPERIMENT  nids, beamforming, edge, or the relative path of a file in this folder
#   GRADWIRE_FRAMEWORK   with no experiment, splitfed
#   GRADWIRE_GRAPH       the peers' graph, such as ring or random
#   GRADWIRE_DATA        a file or folder, anywhere on this machine
#   GRADWIRE_SETTINGS    any others, such as "rounds=20 nodes=4"
#   GRADWIRE_EDGE        an IP address of this machine, at which edge machines join as the nodes
#   GRADWIRE_RESUME      a run to continue, such as runs/splitfed-20270102-093000

x-read-only: &read-only {type: bind, read_only: true, bind: {create_host_path: false}}

x-probe: &probe >-
  import sys; from http.client import HTTPConnection; page = HTTPConnection("127.0.0.1", 9470);
  page.request("GET", sys.argv[1]); assert page.getresponse().status == 200

x-gradwire: &gradwire
  image: "gradwire:0.3.0"
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-participant: &participant
  <<: *gradwire
  pull_policy: never  # it is built once, for the orchestrator
  depends_on: {orchestrator: {condition: service_healthy}}
  healthcheck: {test: [CMD, python, -Sc, *probe, /metrics], interval: 5s, start_period: 5m}

x-node: &node
  <<: *participant
  # When edge machines take the nodes' places, these containers run `true` and end.
  entrypoint: >-
    ${GRADWIRE_EDGE:+true} gradwire join orchestrator:7070
    --token-file /keys/token --metrics 0.0.0.0:9470 --wait 60 --supervise
  volumes:
      - node-token:/keys:ro

x-server: &server
  <<: *participant
  entrypoint: >-
    gradwire join orchestrator:7070
    --token-file /keys/token --metrics 0.0.0.0:9470 --wait 60 --supervise
  volumes:
      - server-token:/keys:ro

services:
  orchestrator:
    <<: *gradwire
    build: {context: ".", dockerfile: deploy/Dockerfile}
    pull_policy: build
    # As root it hands out the tokens. Then it becomes this folder's owner, and runs `serve`.
    entrypoint: python -Pm gradwire.deploy.compose_entry
    user: "0"
    cap_add: [CHOWN, DAC_OVERRIDE, SETGID, SETUID]
    working_dir: /project
    environment:
      - GRADWIRE_EXPERIMENT
      - GRADWIRE_FRAMEWORK
      - GRADWIRE_GRAPH
      - GRADWIRE_DATA
      - GRADWIRE_SETTINGS
      - GRADWIRE_EDGE
      - GRADWIRE_RESUME
    ports: ["${GRADWIRE_EDGE:-127.0.0.1}:7070:7070"]
    # Not /metrics, which would count as a scrape. It answers once the data has been read.
    healthcheck: {test: [CMD, python, -Sc, *probe, /targets], interval: 5s, start_period: 1h}
    volumes:
      - .:/project:ro
      - ./runs:/project/runs
      - <<: *read-only
        source: ${GRADWIRE_DATA:-.}
        target: /data/${GRADWIRE_DATA:-}
      - cache:/tmp/gradwire
      - keys:/keys
      - node-token:/keys/nodes
      - server-token:/keys/servers

  aggregator:
    <<: *server
    command: --name aggregator --listen 0.0.0.0:7071
    ports: ["${GRADWIRE_EDGE:-127.0.0.1}:7071:7071"]

  backend:
    <<: *server
    command: --name backend --listen 0.0.0.0:7072
    ports: ["${GRADWIRE_EDGE:-127.0.0.1}:7072:7072"]

  node-0: {<<: *node, command: --name node-0}
  node-1: {<<: *node, command: --name node-1}
  node-2: {<<: *node, command: --name node-2}
  node-3: {<<: *node, command: --name node-3}
  node-4: {<<: *node, command: --name node-4}
  node-5: {<<: *node, command: --name node-5}
  node-6: {<<: *node, command: --name node-6}
  node-7: {<<: *node, command: --name node-7}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - <<: *read-only
        source: "deploy/prometheus/prometheus.yml"
        target: /etc/prometheus/prometheus.yml
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:9090/-/ready"], interval: 5s}

  grafana:
    image: grafana/grafana:12.1.0
    profiles: [grafana]
    environment:  # anyone on this machine may look, and there is no account
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/gradwire.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - <<: *read-only
        source: "deploy/grafana/provisioning"
        target: /etc/grafana/provisioning
      - <<: *read-only
        source: "deploy/grafana/dashboards"
        target: /etc/grafana/dashboards
    healthcheck: {test: [CMD, wget, -qO-, "http://127.0.0.1:3000/api/health"], interval: 5s}

volumes: {cache: {}, keys: {}, node-token: {}, server-token: {}}
