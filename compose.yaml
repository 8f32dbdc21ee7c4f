# Two nodes on one PostgreSQL, sharing one home. See docs/setup.md.
x-node: &node
  build: .
  init: true
  restart: unless-stopped
  depends_on:
    postgres:
      condition: service_healthy
  environment:
    PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
  volumes:
    - home:/data
  configs:
    - source: starter
      target: /etc/gateway.toml
  # A node never starts on SQLite by mistake: an empty home gets the config below.
  entrypoint:
    - sh
    - -c
    - '[ -e /data/config.toml ] || install -m 600 /etc/gateway.toml /data/config.toml; exec gateway "$$@"'
    - gateway
  command: [run, --no-chat]

services:
  one:
    <<: *node
    ports: ["127.0.0.1:18790:18790"]
  two:
    <<: *node
    ports: ["127.0.0.1:18791:18790"]
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: gateway
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, gateway]
      interval: 2s
      retries: 30

configs:
  starter:
    content: |
      database = "postgresql://gateway@postgres/gateway" # The password comes from PGPASSWORD.

      [http]
      host = "0.0.0.0"

volumes:
  home:
  database:
