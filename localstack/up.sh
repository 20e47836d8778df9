#!/usr/bin/env bash
# Starts LocalStack and PostgreSQL in Docker, and deploys the stack there.
set -euo pipefail
cd "$(dirname "$0")/.."

docker compose --file localstack/compose.yaml up --detach --wait

unset AWS_PROFILE AWS_SESSION_TOKEN
emulator="AWS_ENDPOINT_URL=http://127.0.0.1:4566 AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test"
emulator+=" AWS_DEFAULT_REGION=us-east-1 AWS_EC2_METADATA_DISABLED=true"
# shellcheck disable=SC2086
env $emulator SILKLINE_AWS_PYTHON=3.13 SILKLINE_DATABASE_HOST=postgres SILKLINE_DATABASE_PORT=5432 \
  SILKLINE_DATABASE_NAME=silkline SILKLINE_DATABASE_USER=silkline SILKLINE_DATABASE_PASSWORD=local-only \
  "${PYTHON:-.venv/bin/python}" -m infra deploy

echo "Run that after: export $emulator"
echo "To stop: docker compose --file localstack/compose.yaml down"
