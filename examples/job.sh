#!/bin/sh
# Upload a table, fit a model and predict, with curl and jq. Start `errorbar serve` first.
set -eu
URL=${ERRORBAR_URL:-http://127.0.0.1:8000}

api() {
    path=$1
    shift
    reply=$(curl -sS --fail-with-body "$URL/v1/$path" \
        ${ERRORBAR_API_KEY:+-H "Authorization: Bearer $ERRORBAR_API_KEY"} "$@") ||
        { printf '%s\n' "$reply" >&2; exit 1; }
    printf '%s\n' "$reply"
}
post() { api "$1" -H 'Content-Type: application/json' -d "$2"; }
field() { printf '%s' "$1" | jq -r ".$2"; }

# For a table of your own: api datasets --data-binary @FILE
table=$(api example.csv)
dataset=$(printf '%s\n' "$table" | api datasets --data-binary @-)

model=$(post models '{"dataset_id": "'"$(field "$dataset" id)"'", "target": "strength"}')
id=$(field "$model" id)
while field "$model" status | grep -qE 'queued|running'; do
    model=$(api "models/$id?wait=60")
done

answer=$(post "models/$id/predictions" '{"rows": [{"temperature": 1100, "hours": 8, "kiln": "B"}]}')
field "$answer" 'predictions[0]'
