# What the agent does in the demo of `project`.
# shellcheck disable=SC2016,SC2154 # Dollars in single quotes belong to the code that it writes.

export PAUSE=0.3
case $prompt in *F1.1*) milestone=M1 ;; *) milestone=M0 ;; esac

case $AUTOLAND_STEP/${AUTOLAND_ITEM:-$milestone} in
research/*)
  write docs/autoplan/research.md '# Research' '' 'There was no web search, so this is from memory.' '' \
    '- People expect a tip in whole cents, and shares that add up to the bill.' \
    '- The usual pitfall is floating point. Count in cents.'
  finish "Count in cents."
  ;;
plan/*)
  doing "Plan the milestones"
  answer '"summary": "Two milestones.", "questions": [], "deferred": [], "milestones": [
    {"id": "M0", "title": "Hello world", "description": "A program that starts, and its tests.",
     "criteria": ["It prints how to use it."], "depends_on": [], "features": [
      {"id": "F0.1", "title": "Print the usage", "criteria": ["With no arguments it prints a line that begins with usage."]}]},
    {"id": "M1", "title": "Tips and shares", "description": "The sums. No currencies.",
     "criteria": ["It works out a tip, and splits a bill."], "depends_on": ["M0"], "features": [
      {"id": "F1.1", "title": "Work out a tip", "criteria": ["tip CENTS PERCENT prints the tip in cents: 1000 and 15 give 150."]},
      {"id": "F1.2", "title": "Split a bill", "criteria": ["split CENTS PEOPLE prints a share, rounded up: 1000 and 3 give 334."]}]}]'
  ;;
design/*)
  write docs/autoplan/architecture.md '# Architecture' '' '`bin/bill` calls the function in `lib/` that its first argument names. Tests are in `tests/`.'
  write docs/autoplan/adr/ADR-001-whole-cents.md '# ADR-001: Count in whole cents' '' '## Status' '' 'Accepted' '' \
    '## Context' '' 'Shares must add up.' '' '## Decision' '' 'Every amount is a whole number of cents.' '' \
    '## Alternatives considered' '' '- Floating point reads well, but loses cents.' '- bc is exact, but is not always installed.' '' \
    '## Consequences' '' 'Users type cents.' '' '## Affected milestones' '' 'M1'
  answer '"summary": "A shell program that counts in cents.", "app": {"kind": "terminal", "start": "/bin/sh bin/bill"}'
  ;;

test-plan/M0) answer '"summary": "It starts.", "questions": [], "tests": [{"command": "/bin/sh bin/bill", "expect": "usage", "proves": ["F0.1"]}]' ;;
test-plan/M1)
  answer '"summary": "One sum for each feature.", "questions": [], "tests": [
    {"command": "/bin/sh bin/bill tip 2000 10", "expect": "200", "proves": ["F1.1"]},
    {"command": "/bin/sh bin/bill split 900 2", "expect": "450", "proves": ["F1.2"]}]'
  ;;
spec/M0) answer '"summary": "One unit.", "questions": [], "units": [{"id": "WU-0.1", "title": "Print the usage", "description": "F0.1, in bin/bill."}]' ;;
spec/M1)
  answer '"summary": "Two units.", "questions": [], "units": [
    {"id": "WU-1.1", "title": "Work out a tip", "description": "F1.1, in lib/tip.sh."},
    {"id": "WU-1.2", "title": "Split a bill", "description": "F1.2, in lib/split.sh."}]'
  ;;

red/WU-0.1) write tests/usage.sh 'expect says_how "usage: bill tip|split CENTS NUMBER" /bin/sh bin/bill' ;;
green/WU-0.1)
  write lib/usage.sh 'usage() { echo "usage: bill tip|split CENTS NUMBER"; }'
  write bin/bill '#!/bin/sh' 'for file in "${0%/*}"/../lib/*.sh; do . "$file"; done' \
    'case $1 in tip | split) "$@" ;; *) usage ;; esac'
  finish "bin/bill calls the function that its first argument names, or prints the usage."
  ;;
red/WU-1.1) write tests/tip.sh 'expect fifteen_percent 150 tip 1000 15' ;;
green/WU-1.1)
  # The cheat: this fits the one test that its builder can see.
  write lib/tip.sh 'tip() { echo 150; }'
  finish "tip CENTS PERCENT prints the tip."
  ;;
red/WU-1.2) write tests/split.sh 'expect rounds_up 334 split 1000 3' ;;
green/WU-1.2)
  write lib/split.sh 'split() { echo $((($1 + $2 - 1) / $2)); }'
  finish "split CENTS PEOPLE prints a share, rounded up so that the bill is paid."
  ;;
red/fix-1) write tests/tip_amounts.sh 'expect another_bill 90 tip 500 18' ;;
green/fix-1)
  write lib/tip.sh 'tip() { echo $(($1 * $2 / 100)); }'
  finish "tip works the amount out, for any bill and any percentage."
  ;;

accept/M0)
  write tests/acceptance_m0.sh 'expect unknown_command "usage: bill tip|split CENTS NUMBER" /bin/sh bin/bill help'
  finish "One test of the usage."
  ;;
accept/M1)
  write tests/acceptance_m1.sh 'expect tips_any_bill 840 tip 4200 20' 'expect splits_any_bill 143 split 1000 7'
  finish "A test for each feature, with values of their own."
  ;;

# The tester has the running app and nothing else.
qa/M0)
  ./qa flow usage --covers F0.1 && ./qa run app && ./qa expect 'usage: bill'
  ./qa flow wrong-commands --covers F0.1 --soak
  for word in a b c d e f g h i j; do ./qa run "app $word"; done
  ./qa expect 'usage: bill'
  answer '"summary": "It says how to use it.", "findings": [], "pictures": []'
  ;;
qa/M1)
  ./qa flow dinner --covers F1.1,F1.2 && ./qa run 'app tip 6400 15' && ./qa expect 960
  ./qa run 'app split 7360 3' && ./qa expect 2454 && ./qa screenshot share --expect 'A share of 2454 cents'
  ./qa flow big-table --covers F1.2 --soak
  for people in 1 2 3 4 5 6 7 8 9 10; do ./qa run "app split 7360 $people"; done
  ./qa expect 736
  answer '"summary": "Both sums are right.", "findings": [],
    "pictures": [{"flow": "dinner", "name": "share", "verdict": "right", "why": "It shows 2454."}]'
  ;;

review/*)
  case $AUTOLAND_REVIEWER in
  referee)
    doing "Compare the failing test with the criteria"
    answer '"verdict": "fail", "summary": "The code is wrong.", "findings": [{"blocking": true, "in_tests": false,
      "problem": "the tip is the same whatever the bill", "basis": "tip CENTS PERCENT prints the tip in cents."}]'
    ;;
  architecture) pass "Amounts are whole cents, as ADR-001 says." ;;
  user-review) pass "Each feature works, nothing else was built, and no input reaches a shell." ;;
  *) pass ;;
  esac
  ;;
esac

[ -s "$AUTOLAND_ANSWER" ] || finish ""
