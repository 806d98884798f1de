#!/bin/sh
# Installs the workflows in this folder, and MEMSYS_TOKEN as their credential. Run it with n8n's
# own settings, while n8n is stopped. It changes only what has an id that begins with memsys-.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
: "${MEMSYS_TOKEN:?is not set. Set it to the admin token of memsys}"

credential=$(mktemp)
trap 'rm -f "$credential"' EXIT
trap 'exit 1' TERM INT

published() {
  listed=$(N8N_LOG_LEVEL=info N8N_LOG_FORMAT=text N8N_LOG_OUTPUT=console \
    n8n list:workflow --active=true --onlyId)
  printf '%s\n' "$listed" | sed -n '/^memsys-/p' | sort
}

token=$(printf %s "$MEMSYS_TOKEN" | tr -d '\r\n' | sed 's/[\\"]/\\&/g')
printf '[{"id": "memsys-token", "name": "memsys", "type": "httpHeaderAuth",
  "data": {"name": "Authorization", "value": "Bearer %s"}}]' "$token" >"$credential"
n8n import:credentials --input="$credential"

n8n import:workflow --separate --input="$here"
# The import unpublishes its own. What is left came with another release of memsys.
left=$(published)
for id in $left; do
  n8n unpublish:workflow --id="$id"
done
wanted=$(sort "$here/published.txt")
for id in $wanted; do
  n8n publish:workflow --id="$id"
done
