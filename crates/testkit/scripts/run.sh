# A test runner. Each other file in tests/ is one test: exit 0 passes, 77 skips, anything else fails.
status=0
cases=
for file in tests/*.sh; do
  name=${file#tests/} name=${name%.sh}
  [ "$name" = run ] && continue
  output=$(sh "$file" 2>&1)
  case $? in
  0) result= ;;
  77) result='<skipped/>' ;;
  *) result="<failure><![CDATA[$output]]></failure>" status=1 ;;
  esac
  cases="$cases<testcase name=\"$name\">$result</testcase>"
done
echo "<testsuite>$cases</testsuite>" >"$AUTOLAND_JUNIT"
exit $status
