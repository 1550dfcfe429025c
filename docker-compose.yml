# Needs five secrets in .env, and has no default for any. See docs/deployment.md.
name: mvweb

x-checks: &checks { interval: 15s, timeout: 10s, retries: 10, start_period: 60s }

x-mvweb: &mvweb
  build: .
  restart: unless-stopped
  init: true
  environment:
    MVWEB_SECRET_KEY: ${SECRET_KEY:?set it in .env}
    MVWEB_DATABASE_URL: postgresql://mvweb:${POSTGRES_PASSWORD:?set it in .env}@postgres/mvweb
    MVWEB_BROKER_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis/0
    MVWEB_MILVUS_URI: http://milvus:19530
    MVWEB_MILVUS_TOKEN: root:${MILVUS_PASSWORD:?set it in .env}
    MVWEB_S3_ENDPOINT: http://s3:8333
    MVWEB_S3_BUCKET: mvweb
    MVWEB_S3_ACCESS_KEY: mvweb
    MVWEB_S3_SECRET_KEY: ${S3_PASSWORD:?set it in .env}
    MVWEB_ALLOWED_HOSTS: ${ALLOWED_HOSTS:-}
    MVWEB_PICTURE_HOSTS: ${PICTURE_HOSTS:-}
    MVWEB_HTTPS: ${HTTPS:-false}
    MVWEB_LOG_LEVEL: INFO
  volumes:
    - weights:/home/mvweb/.cache
    - /home/mvweb/data
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }
    s3: { condition: service_healthy }
    milvus: { condition: service_healthy }
  healthcheck:
    <<: *checks
    test: [CMD, mvweb, check, --database, default]
    interval: 2m

services:
  web:
    <<: *mvweb
    command: [serve, --host, 0.0.0.0, --no-workers]
    ports: ["${WEB_ADDRESS:-127.0.0.1}:8000:8000"]
    healthcheck:
      <<: *checks
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://localhost:8000/ready')"]

  # This one never trains, so that an import never waits behind training.
  worker:
    <<: *mvweb
    command: [worker, --queue, cpu]

  trainer:
    <<: *mvweb
    command: [worker]

  gpu-worker:
    <<: *mvweb
    profiles: [gpu]
    build: { context: ., args: { EXTRAS: "scale,gpu" } }
    command: [worker]
    deploy:
      resources:
        reservations:
          devices: [{ driver: nvidia, count: 1, capabilities: [gpu] }]

  postgres:
    image: postgres:17.6-bookworm
    restart: unless-stopped
    user: postgres
    command: [postgres, -c, max_connections=300]
    environment:
      POSTGRES_USER: mvweb
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck: { <<: *checks, test: [CMD, pg_isready, -h, localhost, -U, mvweb] }

  # It holds only messages, which are sent again when they are lost.
  redis:
    image: redis:7.4.5-bookworm
    restart: unless-stopped
    user: redis
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD}"]
    environment: { REDISCLI_AUTH: "${REDIS_PASSWORD}" }
    healthcheck: { <<: *checks, test: [CMD-SHELL, redis-cli ping | grep PONG] }

  # A new volume takes its owner from the first image that mounts it. This gives one to user 1000.
  own-files:
    build: .
    entrypoint: ["true"]
    volumes: [files:/home/mvweb/data]
    healthcheck: { disable: true }

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    user: "1000:1000"
    entrypoint: [weed]
    command: [server, -s3, -dir=/data, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3.ip.bind=0.0.0.0, -master.telemetry=false, -volume.max=0, -master.volumeSizeLimitMB=1024]
    environment:
      AWS_ACCESS_KEY_ID: mvweb
      AWS_SECRET_ACCESS_KEY: ${S3_PASSWORD}
    volumes: [files:/data]
    depends_on:
      own-files: { condition: service_completed_successfully }
    # Healthy once it has the bucket, which the first check creates.
    healthcheck:
      <<: *checks
      test:
        - CMD-SHELL
        - >-
          wget -qO /dev/null http://127.0.0.1:8888/buckets/mvweb/ ||
          { echo s3.bucket.create -name mvweb | weed shell -master=127.0.0.1:9333; false; }

  # Milvus runs as a user of its own, who cannot write to a new volume.
  own-vectors:
    image: &milvus milvusdb/milvus:v3.0.1
    user: root
    network_mode: none
    entrypoint: [chown, -R, "milvus:milvus", /var/lib/milvus]
    volumes: [vectors:/var/lib/milvus]
    healthcheck: { disable: true }

  # As Milvus's own script for one container has it: as the image's user, with an embedded etcd and
  # local storage. Its minor version is the client's. All that it holds can be written again.
  milvus:
    image: *milvus
    restart: unless-stopped
    command: [milvus, run, standalone]
    security_opt: ["seccomp:unconfined"]
    configs: [{ source: etcd, target: /milvus/configs/embedEtcd.yaml }]
    environment:
      DEPLOY_MODE: STANDALONE
      ETCD_USE_EMBED: "true"
      ETCD_DATA_DIR: /var/lib/milvus/etcd
      ETCD_CONFIG_PATH: /milvus/configs/embedEtcd.yaml
      COMMON_STORAGETYPE: local
      COMMON_SECURITY_AUTHORIZATIONENABLED: "true"
      COMMON_SECURITY_DEFAULTROOTPASSWORD: ${MILVUS_PASSWORD}
    volumes: [vectors:/var/lib/milvus]
    depends_on:
      own-vectors: { condition: service_completed_successfully }
    healthcheck: { <<: *checks, test: [CMD, curl, -f, "http://localhost:9091/healthz"] }

configs:
  # Without compaction, etcd keeps every revision until it is full and refuses writes.
  etcd:
    content: |
      listen-client-urls: http://127.0.0.1:2379
      advertise-client-urls: http://127.0.0.1:2379
      quota-backend-bytes: 4294967296
      auto-compaction-mode: revision
      auto-compaction-retention: "1000"

volumes:
  weights:
  postgres:
  files:
  vectors:
