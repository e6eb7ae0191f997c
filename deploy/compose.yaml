# Indexes SONGS_DIR, then serves it on this machine's loopback address.
#   SONGS_DIR=/path/to/songs HUMDEX_TOKEN=... docker compose -f deploy/compose.yaml up
name: humdex

x-humdex: &humdex
  build: { context: .., dockerfile: deploy/Dockerfile }
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  index:
    <<: *humdex
    command: [index, /songs, /index]
    network_mode: none
    healthcheck: { disable: true }
    volumes:
      - type: bind
        source: ${SONGS_DIR:?set SONGS_DIR to the absolute path of your songs}
        target: /songs
        read_only: true
      - index:/index

  serve:
    <<: *humdex
    command: [serve, /index, --host, 0.0.0.0, --http-port, "8080"]
    depends_on:
      index: { condition: service_completed_successfully }
    environment:
      HUMDEX_TOKEN: ${HUMDEX_TOKEN:?set HUMDEX_TOKEN to a long random string}
    ports: ["127.0.0.1:50051:50051", "127.0.0.1:8080:8080"]
    volumes: ["index:/index:ro"]
    init: true # reaps the workers of a template process that has crashed
    restart: unless-stopped
    stop_grace_period: 25s

volumes:
  index:
