# An instant agent for every workflow. $NOTES/size says how many milestones, items or flows to make.
read -r size <"$NOTES/size"
prompt=$(cat)
item=${AUTOLAND_ITEM:-}
echo "$AUTOLAND_STEP" >>"$NOTES/calls"
call=$(grep -cx -- "$AUTOLAND_STEP" "$NOTES/calls")
plans=plans/big

answer() { printf '{%s}\n' "$1" >"$AUTOLAND_ANSWER"; }
write() { mkdir -p "${1%/*}" && file=$1 && shift && printf '%s\n' "$@" >"$file"; }

# list COUNT TEXT: the text once for each number from 1, which stands in for @, with commas between.
list() {
  n=1
  while [ $n -le "$1" ]; do
    [ $n = 1 ] || printf ,
    echo "$2" | sed "s/@/$n/g"
    n=$((n + 1))
  done
}

milestones() {
  m=0
  while [ $m -lt "$size" ]; do
    [ $m = 0 ] && needs= || needs=', "depends_on": ["M0"]'
    [ $m = 0 ] || printf ,
    printf '{"id": "M%s", "title": "Part"%s, "features": [%s]}' $m "$needs" \
      "$(list 2 "{\"id\": \"F$m.@\", \"title\": \"Feature @\", \"criteria\": [\"It is there.\"]}")"
    m=$((m + 1))
  done
}

features() { list 4 "{\"id\": \"$1-@\", \"title\": \"Add $1-@\"}"; }
score() { echo "{\"axis\": \"$1\", \"score\": 5, \"evidence\": \"plan.md\", \"impact\": \"\", \"suggestion\": \"\"}"; }
app='"app": {"kind": "other"}'
m=$((call - 1))

case $AUTOLAND_STEP in
red) write "tests/test_$item.sh" "# src/$item" ;;
green) write "src/$item" right ;;
review) answer '"verdict": "pass", "findings": []' ;;
research) write docs/autoplan/research.md Nothing ;;
plan)
  case $prompt in
  *"as milestones"*) answer "\"questions\": [], \"deferred\": [], \"milestones\": [$(milestones)]" ;;
  *validation.md*)
    write $plans/plan.md Plan
    write $plans/validation.md '## Pre-deploy check' Tests. '## Post-deploy smoke test' 'It is 1.' '## Rollback trigger' '1 error.'
    ;;
  *) answer "$app, \"items\": [$(features first)]" ;;
  esac
  ;;
design)
  write docs/autoplan/architecture.md Files
  write docs/autoplan/adr/ADR-001.md '## Status' A '## Context' B '## Decision' C '## Alternatives considered' D '## Consequences' E '## Affected milestones' F
  answer "$app"
  ;;
test-plan) answer "\"questions\": [], \"tests\": [$(list 2 "{\"command\": \"test -f src/WU-$m.@\", \"proves\": [\"F$m.@\"]}")]" ;;
spec) answer "\"questions\": [], \"units\": [$(list 2 "{\"id\": \"WU-$m.@\", \"title\": \"Unit\", \"description\": \"F$m.@\"}")]" ;;
accept)
  target=$(echo "$prompt" | grep -oE '(F[0-9]+\.1|(first|more[0-9]+)-1):' | head -n 1 | sed 's/F/WU-/; s/://')
  write "tests/test_hidden_$call.sh" "# src/$target"
  ;;
improve) answer "\"items\": [$(features "more$call")]" ;;
launch) answer "$app" ;;
tasks) answer "\"risks\": [], \"touches_deployment\": false, \"adds_behaviour\": true, \"items\": [$(list "$size" '{"id": "part-@", "title": "Part @", "files": ["src/part-@"]}')]" ;;
smoke)
  write scripts/smoke/big.sh "test -f '$NOTES/live'"
  write $plans/deviations.md None
  ;;
retrospective) answer "\"scores\": [$(score 'Plan Quality'), $(score 'Review Usefulness'), $(score 'Implementation Drift'), $(score 'Trigger Correctness')]" ;;
qa)
  flow=1
  while [ $flow -le "$size" ]; do
    [ $flow = 1 ] && soak=--soak || soak=
    ./qa flow flow-$flow --covers notes ${soak:+"$soak"}
    for _ in 1 2 3 4 5 6 7 8 9 10; do ./qa click Add; done
    ./qa expect '10 notes'
    flow=$((flow + 1))
  done >/dev/null
  answer '"findings": [], "pictures": []'
  ;;
esac
