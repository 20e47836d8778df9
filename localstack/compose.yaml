# LocalStack and PostgreSQL for `make localstack`. Only the emulator's port is published, on loopback.
name: silkline

services:
  localstack:
    image: localstack/localstack:4.14.0
    ports:
      - "127.0.0.1:4566:4566"
    environment:
      DISABLE_EVENTS: "1"
      # The functions' containers join this network, where `postgres` resolves.
      LAMBDA_DOCKER_NETWORK: silkline_default
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17.6
    environment:
      POSTGRES_USER: silkline
      POSTGRES_PASSWORD: local-only
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--host=127.0.0.1", "--username=silkline"]
      interval: 2s
      retries: 30

volumes:
  database:
