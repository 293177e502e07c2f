# Two replicas on one Redis that keeps every acknowledged answer through a crash.
#     ASKLESS_API_KEY=... docker compose up --build
x-replica: &replica
  build: .
  environment:
    ASKLESS_REDIS_URL: redis://redis:6379
    ASKLESS_API_KEY: ${ASKLESS_API_KEY:?Choose a key for your backend, such as from openssl rand -hex 24}
    ASKLESS_LOG_FORMAT: json
  depends_on:
    redis:
      condition: service_healthy
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  init: true
  restart: unless-stopped
  # Calls under way get 10 seconds to finish.
  stop_grace_period: 15s

services:
  askless-1:
    <<: *replica
    ports: ["127.0.0.1:50051:50051"]

  askless-2:
    <<: *replica
    ports: ["127.0.0.1:50052:50051"]

  redis:
    image: redis:8
    command: >-
      redis-server --appendonly yes --appendfsync always
      --maxmemory 1gb --maxmemory-policy noeviction
    volumes: [redis:/data]
    healthcheck:
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]
      interval: 2s
      start_period: 5m
    restart: unless-stopped

volumes:
  redis:
