# A Batfish server for `fabricgen verify --batfish localhost`. It has no login, so it listens on
# loopback alone. Start it with: docker compose -f batfish.compose.yaml up -d
services:
  batfish:
    image: @BATFISH@
    ports: ["127.0.0.1:9996:9996"]
