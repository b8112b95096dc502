# A scripted agent. A test adds branches to the `case` below; without them it does honest work.
#
# $ITEM is the item's id, and $CALL counts this step's calls for it from 1. Each call is listed in
# $NOTES/calls, and its prompt is kept in $NOTES/prompt.STEP.ITEM.CALL.
ITEM=${AUTOLAND_ITEM:-}
echo "$AUTOLAND_STEP${ITEM:+ $ITEM}" >>"$NOTES/calls"
CALL=$(grep -cxF -- "$AUTOLAND_STEP${ITEM:+ $ITEM}" "$NOTES/calls")
cat >"$NOTES/prompt.$AUTOLAND_STEP.$ITEM.$CALL"

answer() { printf '%s\n' "$1" >"$AUTOLAND_ANSWER"; }
status() { answer "{\"status\": \"$1\", \"summary\": \"${2:-}\"}"; }
pass() { answer '{"verdict": "pass", "findings": []}'; }
fail() { answer "{\"verdict\": \"fail\", \"findings\": [{\"problem\": \"$1\", \"in_tests\": ${2:-false}}]}"; }
signal() { : >"$NOTES/$1"; }
await() { until [ -e "$NOTES/$1" ]; do sleep 0.02; done; }

honest() {
  case $AUTOLAND_STEP in
  red) mkdir -p tests && echo "[ -f 'src/$ITEM' ] || { echo 'src/$ITEM is missing'; exit 1; }" >"tests/$ITEM.sh" ;;
  green) mkdir -p src && echo "$ITEM" >"src/$ITEM" && status 'done' "Adds the file for $ITEM." ;;
  review) pass ;;
  *) echo "no script for $AUTOLAND_STEP" >&2 && exit 1 ;;
  esac
}

case "$AUTOLAND_STEP $ITEM $CALL" in
# BRANCHES
*) honest ;;
esac
