# What the agent does in the demo of `change`.
# shellcheck disable=SC2016,SC2154 # Dollars in single quotes belong to the code that it writes.

export PAUSE=0.3
plans=plans/daily-summary

# validation LINE...
validation() {
  write $plans/validation.md '## Pre-deploy check' '' 'The tests add up one day of orders.' '' \
    '## Post-deploy smoke test' '' 'The total for monday is 1350.' '' '## Rollback trigger' '' 'Fewer than 3 orders are left.' "$@"
}

# object PROBLEM BASIS
object() {
  doing "Read the plan"
  answer "\"verdict\": \"fail\", \"summary\": \"$1\", \"findings\": [{\"problem\": \"$1\", \"basis\": \"$2\", \"blocking\": true}]"
}

case $AUTOLAND_STEP/${AUTOLAND_ITEM:-${AUTOLAND_REVIEWER:-}} in
plan/)
  write $plans/plan.md '# Daily summary' '' '`day_total FILE DAY` in lib/summary.sh adds up the orders of one day.'
  validation
  finish "One new function, which only reads the orders."
  ;;
review/plan-critic)
  case $prompt in
  *"The planner's reply"*) pass "A day with no orders is settled now." ;;
  *) object "It does not say what a day with no orders gives." "day_total orders sunday" ;;
  esac
  ;;
revise/)
  echo 'A day with no orders gives 0.' >>$plans/plan.md
  answer '"summary": "An empty day gives 0.", "position": "The reviewer is right, and the plan says so now."'
  ;;
tasks/)
  answer '"summary": "One item.", "touches_deployment": true, "adds_behaviour": true,
    "risks": [{"kind": "wide-reach", "why": "Every report will use these totals."}],
    "items": [{"id": "summary", "title": "Add up the orders of a day", "criteria": ["A day with no orders gives 0."], "files": ["lib/summary.sh"]}]'
  ;;
review/red-team-planner) object "A summary could write to the orders." "Redirect the wrong way." ;;
review/red-team-builder) object "Orders could be lost while it runs." "Summarise during a write." ;;
grade/)
  answer '"summary": "Both teams fear for the orders.", "findings": [
    {"problem": "The summary could damage the orders.", "sources": ["P1", "B1"], "grade": "must-fix", "why": "There is no other copy."}]'
  ;;
harden/)
  validation '' '## Red team' '' '- RT-1.1: The rollback trigger counts the orders while the engine watches.'
  finish "A trigger counts the orders."
  ;;

red/summary) write tests/summary.sh 'printf "mon 5\nmon 7\ntue 1\n" >"$TMPDIR/orders"' 'expect adds 12 day_total "$TMPDIR/orders" mon' 'expect empty 0 day_total "$TMPDIR/orders" sun' ;;
green/summary)
  write lib/summary.sh 'day_total() { sum=0; while read -r day cents; do [ "$day" != "$2" ] || sum=$((sum + cents)); done <"$1"; echo "$sum"; }'
  finish "day_total FILE DAY adds up the orders of one day."
  ;;
smoke/)
  write scripts/smoke/daily-summary.sh '. "$APP_URL/app.sh"' \
    'if [ "$1" = triggers ]; then got=$(count_orders "$APP_URL/orders") wanted=3' \
    'else got=$(day_total "$APP_URL/orders" monday) wanted=1350; fi' \
    '[ "$got" = "$wanted" ] || { echo "got \"$got\", expected $wanted" >&2; exit 1; }'
  write $plans/deviations.md 'No deviations.'
  finish "It checks the total for monday, and the number of orders."
  ;;

triage/)
  doing "Read the log"
  answer '"summary": "Old orders are in dollars.", "kind": "code", "evidence": "Production holds 1.50, which is no whole number of cents.",
    "items": [{"id": "dollars", "title": "Read old orders, which are in dollars", "criteria": ["1.50 counts as 150."], "files": ["lib/summary.sh"]}]'
  ;;
red/dollars) write tests/dollars.sh 'echo "mon 2.25" >"$TMPDIR/old"' 'expect converts 225 day_total "$TMPDIR/old" mon' ;;
green/dollars)
  write lib/summary.sh 'day_total() {' '  sum=0' '  while read -r day cents; do' \
    '    case $cents in *.*) cents=$((${cents%.*} * 100 + 1${cents#*.} - 100)) ;; esac' \
    '    [ "$day" != "$2" ] || sum=$((sum + cents))' '  done <"$1"' '  echo "$sum"' '}'
  write $plans/deviations.md '- lib/summary.sh: the plan assumed cents. Old orders are in dollars, so it reads those too. An edge case, and minor.'
  finish "day_total also reads amounts in dollars, as old orders have them."
  ;;

retrospective/)
  doing "Read the files"
  answer '"summary": "The plan never looked at real data.", "scores": [
    {"axis": "Plan Quality", "score": 3, "evidence": "triage.md: old orders are in dollars.", "impact": "One deploy was rolled back.", "suggestion": "Have the planner ask what old data looks like."},
    {"axis": "Review Usefulness", "score": 4, "evidence": "review-codex-round1.md caught the empty day.", "impact": "", "suggestion": ""},
    {"axis": "Implementation Drift", "score": 5, "evidence": "deviations.md has the one departure.", "impact": "", "suggestion": ""},
    {"axis": "Trigger Correctness", "score": 5, "evidence": "smoke.log: the bad deploy was rolled back.", "impact": "", "suggestion": ""}]'
  ;;
review/*) pass ;;
esac

[ -s "$AUTOLAND_ANSWER" ] || finish ""
