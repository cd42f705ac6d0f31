# Two replicas on one PostgreSQL, behind a balancer on port 3000. docs/deployment.md explains it.
name: lumenhook

x-replica: &replica
  build: ..
  restart: always
  stop_grace_period: 30s
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    DATABASE_URL: postgres://lumenhook:${POSTGRES_PASSWORD:?}@postgres/lumenhook
    API_KEY: ${API_KEY:?}
    SIGNING_SECRET: ${SIGNING_SECRET:?}
  configs:
    - { source: lumenhook, target: /data/config.toml }

services:
  replica-1: *replica
  replica-2: *replica
  postgres:
    image: postgres:17
    restart: always
    environment:
      POSTGRES_USER: lumenhook
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: [postgres:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, lumenhook]
      interval: 2s
      retries: 30
  balancer:
    image: caddy:2
    restart: always
    ports: ["127.0.0.1:3000:3000"]
    configs:
      - { source: caddy, target: /etc/caddy/Caddyfile }

configs:
  lumenhook:
    content: |
      listen = "0.0.0.0:3000"
      database = { env = "DATABASE_URL" }
      public_url = "${PUBLIC_URL:-http://localhost:3000}"

      [[merchants]]
      id = "my-shop"
      account = "${ACCOUNT:?}"
      api_key = { env = "API_KEY" }
      webhook_secret = { env = "SIGNING_SECRET" }
  caddy:
    content: |
      :3000 {
        reverse_proxy replica-1:3000 replica-2:3000 {
          health_uri /health
          health_interval 2s
          lb_try_duration 5s
        }
      }

volumes:
  postgres:
