# Two replicas on one PostgreSQL. See docs/operating.md.
services:
  reach:
    build: .
    deploy:
      replicas: 2
    user: ${REACH_USER:-10001:10001}
    volumes:
      - ${REACH_PROJECT:?Set it to the folder that holds reach.yml}:/project
    environment:
      DATABASE_URL: postgresql://reach:${POSTGRES_PASSWORD}@postgres/reach
    depends_on:
      postgres:
        condition: service_healthy
    init: true # Reaps what MCP servers and isolated sources leave behind.
    stop_grace_period: 30s # Draining takes up to 25.
    restart: unless-stopped
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: reach
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Set it to letters and digits, such as the output of openssl rand -hex 24}
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, reach]
      interval: 2s
      retries: 30
    restart: unless-stopped

volumes:
  data:
