# Put POSTGRES_PASSWORD, REDIS_PASSWORD and LABKIN_API_KEY in .env, as docs/production.md shows.
name: labkin

x-labkin: &labkin
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 35s
  environment:
    LABKIN_API_KEY: ${LABKIN_API_KEY:?set it in .env}
    LABKIN_DATABASE_URL: postgresql://labkin:${POSTGRES_PASSWORD:?set it in .env}@postgres/labkin
    LABKIN_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis
  volumes:
    - data:/data
    - backups:/backups
  depends_on:
    postgres: { condition: service_healthy }
    redis: { condition: service_healthy }

services:
  api:
    <<: *labkin
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      - 127.0.0.1:8000:8000

  worker:
    <<: *labkin
    command: [worker]
    healthcheck: { disable: true } # the image's check asks the API

  postgres:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: labkin
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, labkin]
      interval: 3s
      start_period: 60s

  redis:
    image: redis:7
    restart: unless-stopped
    # It saves nothing: workers send lost messages again from the database.
    command: [redis-server, --save, "", --requirepass, "${REDIS_PASSWORD:?set it in .env}"]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 3s

volumes:
  data:
  backups:
  postgres:
