# docker compose -f config/deploy/compose.yaml up -d --build
name: gitmem
services:
  gitmem:
    build:
      context: ../..
      dockerfile: config/deploy/Dockerfile
    restart: unless-stopped
    init: true
    # Loopback only. Put a proxy with TLS in front of it for anything else.
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["data:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
volumes:
  data:
