# Honest work on the change `summary`. A test's own branches go first, and can call `usual`.
plans=plans/summary

validation() {
  mkdir -p $plans
  printf '%s\n' '## Pre-deploy check' 'Tests.' '## Post-deploy smoke test' "/summary is 42. ${1:-}" '## Rollback trigger' '1 error.' >$plans/validation.md
}

# smoke WANTED
smoke() {
  mkdir -p scripts/smoke
  # shellcheck disable=SC2016 # The dollars belong to the script.
  printf '%s\n' 'env >"$NOTES/env.smoke"' '[ "${1:-}" != triggers ] || [ ! -e "$NOTES/planned-alarm" ] || exit 1' \
    "[ \"\$(python3 ops.py /summary)\" = $1 ] || { echo 'expected $1' >&2; exit 1; }" >scripts/smoke/summary.sh
  [ -f $plans/deviations.md ] || echo 'No deviations.' >$plans/deviations.md
}

# serve EXPRESSION: the migration, and a route that gives the expression over its table.
serve() {
  mkdir -p migrations
  echo 'create table if not exists summary as select sum(cents) as total from orders;' >migrations/1.up.sql
  echo 'drop table if exists summary;' >migrations/1.down.sql
  printf '%s\n' 'def answer(path, database):' \
    "    return database.execute({'/health': 'select 1', '/summary': 'select $1 from summary'}[path]).fetchone()[0]" >src/app.py
}

# tasks ID FILES
tasks() {
  answer "{\"items\": [{\"id\": \"$1\", \"title\": \"Serve $1\", \"files\": [$2]}], \"risks\": [], \"touches_deployment\": false, \"adds_behaviour\": true}"
}

# triage KIND
triage() {
  answer "{\"kind\": \"$1\", \"evidence\": \"The log blames the $1.\", \"items\": [{\"id\": \"mend$CALL\", \"title\": \"Mend it\"}]}"
}

score() {
  echo "{\"axis\": \"$1\", \"score\": ${2:-5}, \"evidence\": \"plan.md\", \"impact\": \"${3:-}\", \"suggestion\": \"${3:-}\"}"
}

scores() {
  answer "{\"scores\": [$(score 'Plan Quality' "$@"), $(score 'Review Usefulness'), $(score 'Implementation Drift'), $(score 'Trigger Correctness')]}"
}

usual() {
  case $AUTOLAND_STEP in
  plan) validation && echo "Plan $CALL" >$plans/plan.md ;;
  revise) answer '{"position": "It is fine as it is."}' ;;
  tasks) tasks "summary$CALL" "\"src/app.py\", \"src/summary$CALL\", \"migrations/*\"" ;;
  grade) answer '{"findings": []}' ;;
  green) honest && serve total ;;
  smoke) smoke 42 ;;
  correct) validation 'That is in cents.' ;;
  retrospective) scores 5 ;;
  *) honest ;;
  esac
}
