# A test suite that sleeps for $1 seconds. Each case names a file that must say "right".
# Given some cases as further arguments, it runs only those, in a tenth of the time.
time=$1
shift
if [ $# = 0 ]; then
  echo whole >>"$NOTES/suites"
  set -- tests/test_*.sh
else
  time=${time}e-1
fi
[ "$time" = 0 ] || sleep "$time"
status=0
{
  echo '<testsuite>'
  for case in "$@"; do
    read -r _ file <"$case"
    if [ -f "$file" ] && read -r said <"$file" && [ "$said" = right ]; then
      echo "<testcase name=\"$case\"/>"
    else
      echo "<testcase name=\"$case\"><failure>$file is not right</failure></testcase>"
      status=1
    fi
  done
  echo '</testsuite>'
} >"${REPORT:-$AUTOLAND_JUNIT}"
exit $status
