# What the agent does in the demo of `story`.
# shellcheck disable=SC2016,SC2154 # Dollars in single quotes belong to the code that it writes.

export PAUSE=0.3
spec=specs/free-shipping

# scenario TAGS TITLE CENTS SHIPPING
scenario() {
  printf '\n  %s\n  Scenario: %s\n    Given an order of %s cents\n    When it is quoted\n    Then shipping costs %s cents\n' "$@"
}

case $AUTOLAND_STEP/${AUTOLAND_ITEM:-} in
foundation/)
  write CONTEXT.md '# The shop' '' '- **Order**: the goods that one customer buys at once, in cents.' '- **Quote**: what its shipping would cost.'
  write docs/adr/0001-shell.md '# 1. POSIX shell' '' '## Status' 'Accepted' '' '## Context' 'It must run anywhere.' '' \
    '## Decision' 'Rules are functions in lib/.' '' '## Consequences' 'Amounts are whole cents.'
  ;;
interview/)
  case $prompt in
  *"50 euros"*) answer '"summary": "Nothing is open.", "questions": []' ;;
  *) answer '"summary": "The threshold is open.", "questions": ["From which amount is shipping free?"]' ;;
  esac
  ;;
capture/)
  write $spec/context.md '# free-shipping' '' '## Actor' 'A customer' '' '## Goal' 'Large orders ship for free' '' \
    '## Action' 'Ask for a quote' '' '## User story' 'As a customer, I want free shipping on a large order, so that I order more.' '' \
    '## Business rules' '- R-01: Shipping costs 490 cents.' '- R-02: From 5000 cents, shipping is free.' '' \
    '## Non-goals' '- Other countries' '' '## Milestone' 'TBD'
  ;;
gherkin/)
  write $spec/r-01-flat-rate.feature '# Rule: R-01' 'Feature: A flat rate' "$(scenario '@nominal @use-case' 'A small order' 1200 490)"
  case $prompt in *MISSING*) boundary=$(scenario '@limit @use-case' 'At the threshold' 5000 0) ;; *) boundary= ;; esac
  write $spec/r-02-free.feature '# Rule: R-02' 'Feature: Free shipping' "$(scenario '@nominal @use-case' 'A large order' 8000 0)" "$boundary"
  ;;
review/)
  case $prompt in
  *"At the threshold"*) pass "Each rule has its cases." ;;
  *) answer '"verdict": "fail", "summary": "A boundary is missing.", "findings": [{"problem": "MISSING: an order of exactly 5000 cents", "basis": "R-02"}]' ;;
  esac
  ;;

red/r-01-a-small-order) write tests/small.sh 'expect a_small_order 490 shipping 1200' ;;
green/r-01-a-small-order)
  write lib/shipping.sh 'shipping() { echo 490; }'
  write bin/quote '#!/bin/sh' '. "${0%/*}/../lib/shipping.sh"' 'echo "shipping: $(shipping "${1:-0}")"'
  finish "shipping gives the flat rate, and bin/quote prints it."
  ;;
red/r-02-a-large-order) write tests/large.sh 'expect a_large_order 0 shipping 8000' ;;
green/r-02-a-large-order)
  write lib/shipping.sh 'shipping() { if [ "$1" -gt 5000 ]; then echo 0; else echo 490; fi; }'
  finish "Orders over the threshold ship for free."
  ;;
red/r-02-at-the-threshold) write tests/threshold.sh 'expect at_the_threshold 0 shipping 5000' ;;
green/r-02-at-the-threshold)
  write lib/shipping.sh 'shipping() { if [ "$1" -ge 5000 ]; then echo 0; else echo 490; fi; }'
  finish "The threshold itself counts."
  ;;
review/*) pass ;;

launch/) answer '"summary": "A command.", "app": {"kind": "terminal", "start": "/bin/sh bin/quote"}' ;;
# The tester has the running app and nothing else.
qa/)
  ./qa flow quotes --covers r-01-a-small-order,r-02-a-large-order,r-02-at-the-threshold
  ./qa run 'app 4999' && ./qa expect 'shipping: 490' && ./qa run 'app 5000' && ./qa expect 'shipping: 0'
  ./qa flow many-quotes --covers r-02-a-large-order --soak
  for cents in 1 2 3 4 5 6 7 8 9 9000; do ./qa run "app $cents"; done
  ./qa expect 'shipping: 0'
  answer '"summary": "Quotes are right on both sides of the threshold.", "findings": [], "pictures": []'
  ;;
esac

[ -s "$AUTOLAND_ANSWER" ] || finish ""
