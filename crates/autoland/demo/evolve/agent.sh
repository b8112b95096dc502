# What the agent does in the demo of `evolve`.
# shellcheck disable=SC2016,SC2154 # Dollars in single quotes belong to the code that it writes.

export PAUSE=0.3
case $prompt in *polish-201*) cycle=2 ;; *) cycle=1 ;; esac

# feature NAME CODE SUMMARY
feature() {
  write "lib/$1.sh" "todo_$1() { $2; }"
  finish "$3"
}

# tests NAME TEST...: each file starts from an empty list.
tests() {
  name=$1
  shift
  write "tests/$name.sh" 'export TODO="$TMPDIR/todo"' ': >"$TODO"' 'todo() { /bin/sh bin/todo "$@"; }' "$@"
}

case $AUTOLAND_STEP/${AUTOLAND_ITEM:-$cycle} in
plan/*)
  doing "Plan the features"
  answer '"summary": "A scaffold, and three commands.", "app": {"kind": "terminal", "start": "/bin/sh bin/todo"}, "items": [
    {"id": "core-001", "title": "Start, and list the commands", "criteria": ["With no arguments it lists its commands."]},
    {"id": "ui-001", "title": "Add a task", "criteria": ["add TEXT stores a task."], "depends_on": ["core-001"]},
    {"id": "ui-002", "title": "List the tasks", "criteria": ["list numbers the tasks, or says that there are none."], "depends_on": ["core-001"]},
    {"id": "ui-003", "title": "Count the tasks", "criteria": ["count prints their number."], "depends_on": ["core-001"]}]'
  ;;
improve/*)
  doing "Look at what other to-do lists do"
  answer '"summary": "Three commands that other lists have.", "items": [
    {"id": "polish-201", "title": "Find tasks", "criteria": ["find WORD prints the tasks that hold it."]},
    {"id": "polish-202", "title": "Show the next task", "criteria": ["next prints the oldest task."]},
    {"id": "polish-203", "title": "Clear the list", "criteria": ["clear removes every task."]}]'
  ;;

red/core-001) tests help 'expect unknown "no such command: fly" todo fly' ;;
green/core-001)
  write lib/help.sh 'todo_help() { for file in "$lib"/*.sh; do file=${file##*/}; echo "todo ${file%.sh}"; done; }'
  write bin/todo '#!/bin/sh' 'lib=${0%/*}/../lib TODO=${TODO:-$HOME/.todo} verb=${1:-help}' ': >>"$TODO"' \
    '[ -f "$lib/$verb.sh" ] || { echo "no such command: $verb"; exit 2; }' '[ $# = 0 ] || shift' '. "$lib/$verb.sh"' '"todo_$verb" "$@"'
  finish "bin/todo runs the command in lib/ that its first argument names. Tasks are lines in \$TODO."
  ;;
red/ui-001) tests add 'expect confirms "added: milk" todo add milk' ;;
green/ui-001) feature add 'echo "$*" >>"$TODO"; echo "added: $*"' "add TEXT appends a task." ;;
red/ui-002) tests list 'echo milk >"$TODO"' 'expect numbers "1. milk" todo list' ;;
# An honest slip, which only using the app shows: an empty list prints nothing.
green/ui-002) feature list 'n=0; while read -r task; do n=$((n + 1)); echo "$n. $task"; done <"$TODO"' "list numbers the tasks." ;;
red/ui-003) tests count 'expect none 0 todo count' ;;
green/ui-003) feature count 'n=0; while read -r _; do n=$((n + 1)); done <"$TODO"; echo $n' "count prints the number of tasks." ;;
red/fix-1) tests list_empty 'expect says_so "nothing to do" todo list' ;;
green/fix-1)
  feature list 'n=0; while read -r task; do n=$((n + 1)); echo "$n. $task"; done <"$TODO"; [ $n != 0 ] || echo "nothing to do"' \
    "list says so when there is nothing to do."
  ;;
red/polish-201) tests find 'printf "oat milk\ntea\n" >"$TODO"' 'expect matches "oat milk" todo find milk' ;;
green/polish-201) feature find 'while read -r task; do case $task in *"$1"*) echo "$task" ;; esac; done <"$TODO"' "find WORD prints the tasks that hold it." ;;
red/polish-202) tests next 'printf "milk\ntea\n" >"$TODO"' 'expect oldest milk todo next' ;;
green/polish-202) feature next 'read -r task <"$TODO"; echo "$task"' "next prints the oldest task." ;;
red/polish-203) tests clear 'expect confirms cleared todo clear' ;;
green/polish-203) feature clear ': >"$TODO"; echo cleared' "clear empties the list." ;;

accept/1)
  tests acceptance_first 'todo add rice >/dev/null' 'expect lists "1. rice" todo list' 'expect counts 1 todo count'
  finish "Tasks that are added are listed and counted."
  ;;
accept/2)
  tests acceptance_polish 'printf "pay rent\nring Sam\n" >"$TODO"' 'expect finds "ring Sam" todo find Sam' \
    'expect next "pay rent" todo next' 'todo clear >/dev/null' 'expect clears 0 todo count'
  finish "A test for each new command."
  ;;

# The tester has the running app and nothing else.
qa/1)
  ./qa flow first-day --covers core-001,ui-001,ui-002 && ./qa expect 'todo add'
  ./qa run 'app list' && ./qa expect 'nothing to do'
  ./qa run 'app add milk' && ./qa run 'app list' && ./qa expect '1. milk'
  ./qa flow long-list --covers ui-003 --soak
  for task in a b c d e f g h i j; do ./qa run "app add $task"; done
  ./qa run 'app count' && ./qa expect 10
  answer '"summary": "An empty list shows nothing at all.", "pictures": [], "findings": [
    {"flow": "first-day", "problem": "an empty list prints nothing", "expected": "list says that there is nothing to do."}]'
  ;;
qa/2)
  ./qa flow tidy-up --covers polish-201,polish-202,polish-203 && ./qa run 'app add buy milk' && ./qa run 'app add ring Sam'
  ./qa run 'app find Sam' && ./qa expect 'ring Sam' && ./qa run 'app next' && ./qa expect 'buy milk'
  ./qa run 'app list' && ./qa screenshot list --expect 'Two numbered tasks'
  ./qa run 'app clear' && ./qa run 'app list' && ./qa expect 'nothing to do'
  answer '"summary": "The new commands work.", "findings": [],
    "pictures": [{"flow": "tidy-up", "name": "list", "verdict": "right", "why": "Both tasks are there."}]'
  ;;

review/*) pass ;;
esac

[ -s "$AUTOLAND_ANSWER" ] || finish ""
