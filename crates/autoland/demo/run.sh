# Runs every other file in tests/ against lib/, and writes JUnit XML to $AUTOLAND_JUNIT.
for file in lib/*.sh; do
  # shellcheck source=/dev/null
  [ ! -f "$file" ] || . "./$file"
done

status=0
cases=

# expect NAME WANTED COMMAND...
# shellcheck disable=SC2329 # The tests call it.
expect() {
  name=$1 wanted=$2 failure=
  shift 2
  got=$("$@" 2>/dev/null)
  if [ "$got" != "$wanted" ]; then
    status=1
    echo "FAIL $suite $name: '$*' gave '$got', not '$wanted'"
    failure="<failure>'$*' gave '$got', not '$wanted'</failure>"
  fi
  cases="$cases<testcase classname=\"$suite\" name=\"$name\">$failure</testcase>"
}

for file in tests/*.sh; do
  suite=${file#tests/} suite=${suite%.sh}
  # shellcheck source=/dev/null
  [ "$suite" = run ] || . "./$file"
done

echo "<testsuite>$cases</testsuite>" >"${AUTOLAND_JUNIT:-/dev/null}"
exit $status
