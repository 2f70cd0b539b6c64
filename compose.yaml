# The API, PostgreSQL, a Dask scheduler and workers. docs/deployment.md has the line that
# writes the two secrets to .env; any other ERRORBAR_* setting can go in that file too.
name: errorbar

x-errorbar: &errorbar
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 20s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  networks: [private]

x-cluster: &cluster
  ERRORBAR_DATABASE_URL: postgresql://errorbar:${POSTGRES_PASSWORD:?see docs/deployment.md}@postgres/errorbar
  ERRORBAR_SCHEDULER: tcp://scheduler:8786

x-heartbeat: &heartbeat
  test: ["CMD-SHELL", "find /tmp/heartbeat -mmin -0.5 | grep -q ."]
  interval: 5s
  timeout: 3s
  start_period: 60s

x-after-the-cluster: &after-the-cluster
  postgres: { condition: service_healthy }
  scheduler: { condition: service_healthy }

services:
  api:
    <<: *errorbar
    command: ["serve", "--host", "0.0.0.0", "--port", "8000"]
    env_file: [{ path: .env, required: false }]
    environment:
      <<: *cluster
      ERRORBAR_API_KEYS: ${ERRORBAR_API_KEYS:?see docs/deployment.md}
    ports: ["${PUBLISH:-127.0.0.1:8000}:8000"]
    networks: [private, public]
    depends_on: *after-the-cluster

  scheduler:
    <<: *errorbar
    command: ["scheduler", "--host", "scheduler", "--heartbeat", "/tmp/heartbeat"]
    healthcheck: *heartbeat

  worker:
    <<: *errorbar
    command: ["worker", "--workers", "1", "--heartbeat", "/tmp/heartbeat"]
    scale: 2
    env_file: [{ path: .env, required: false }]
    environment:
      <<: *cluster
      ERRORBAR_API_KEYS: "" # Workers answer no requests.
    healthcheck: *heartbeat
    depends_on: *after-the-cluster

  postgres:
    image: postgres:17
    restart: unless-stopped
    command: ["postgres", "-c", "max_connections=300"]
    environment:
      POSTGRES_USER: errorbar
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deployment.md}
    volumes: ["database:/var/lib/postgresql/data"]
    networks: [private]
    healthcheck:
      # Over TCP, because the image's first start runs a temporary server on a socket alone.
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "errorbar"]
      interval: 5s
      timeout: 3s
      start_period: 60s

networks:
  # Dask has no login, and whoever reaches it can run code.
  private: { internal: true }
  public: {}

volumes:
  database: {}
