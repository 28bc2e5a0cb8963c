# A scheduler, workers, an S3 server and Jupyter on one machine. docs/deployment.md has the
# commands. Nothing starts until the three secrets are set, in deploy/.env or the environment.
name: xdomain

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${XDOMAIN_S3_KEY:?set it in deploy/.env}
  AWS_SECRET_ACCESS_KEY: ${XDOMAIN_S3_SECRET:?set it in deploy/.env}

x-bucket: &bucket
  <<: *keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1

x-xdomain: &xdomain
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  cap_drop: [ALL]

services:
  s3:
    image: chrislusf/seaweedfs:4.18
    # Only the S3 gateway asks for keys, so the rest stays on the container's own loopback.
    command:
      - server
      - -ip=127.0.0.1
      - -ip.bind=127.0.0.1
      - -master.volumePreallocate=false
      - -s3
      - -s3.ip.bind=0.0.0.0
      - -s3.port.iceberg=0
    environment: *keys
    ports: ["127.0.0.1:8333:8333"]
    volumes: ["objects:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 24

  scheduler:
    <<: *xdomain
    command: [dask, scheduler]
    # The dashboard alone. Whoever reaches port 8786 can run code on the workers.
    ports: ["127.0.0.1:8787:8787"]

  worker:
    <<: *xdomain
    command:
      - dask
      - worker
      - tcp://scheduler:8786
      - --nworkers=${XDOMAIN_WORKERS:-2}
      - --nthreads=1
      - --memory-limit=${XDOMAIN_WORKER_MEMORY:-4GiB}
    environment: *bucket
    depends_on:
      scheduler: {condition: service_started}
      s3: {condition: service_healthy}

  jupyter:
    <<: *xdomain
    command: [jupyter, lab, --ip=0.0.0.0, --no-browser]
    environment:
      <<: *bucket
      JUPYTER_TOKEN: ${XDOMAIN_JUPYTER_TOKEN:?set it in deploy/.env}
      DASK_SCHEDULER_ADDRESS: tcp://scheduler:8786
      DASK_DISTRIBUTED__DASHBOARD__LINK: http://127.0.0.1:8787/status
    ports: ["127.0.0.1:8888:8888"]
    volumes: ["home:/home/xdomain"]
    depends_on: [worker]

volumes:
  objects:
  home:
