# Needs POSTGRES_PASSWORD, in the environment or in .env. docs/how-to/operator.md has the first steps.
name: rulemine

x-rulemine: &rulemine
  build: .
  init: true
  environment:
    RULEMINE_DATABASE_URL: postgresql://rulemine@postgres/rulemine
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    RULEMINE_BROKER_URL: redis://redis:6379/0

x-long-running: &long-running
  <<: *rulemine
  restart: unless-stopped
  stop_grace_period: 30s
  volumes:
    - kernels:/var/cache/rulemine
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  api:
    <<: *long-running
    command: ["serve", "--host", "0.0.0.0", "--port", "8000"]
    ports:
      - "127.0.0.1:8000:8000"

  worker:
    <<: *long-running
    command: ["worker"]
    healthcheck:
      disable: true # it has no port; the API's /readyz counts the workers that are alive

  migrate:
    <<: *rulemine
    command: ["migrate"]
    healthcheck:
      disable: true
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: rulemine
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "-h", "127.0.0.1", "-U", "rulemine"]
      interval: 5s
      retries: 12

  redis:
    image: redis:7
    restart: unless-stopped
    command: ["redis-server", "--save", ""] # the database holds the queue, so Redis keeps nothing
    healthcheck:
      test: ["CMD", "redis-cli", "ping"]
      interval: 5s
      retries: 12

volumes:
  postgres:
  kernels:
