# Makes the script $1 look like Claude Code, so that it has conversations.
script=$1
[ "$2" = auth ] && exec echo '{"loggedIn": true}'
id=$$ RESUMED=
for word in "$@"; do
  [ "${before:-}" = --resume ] && id=$word RESUMED=yes
  before=$word
done
if [ "$RESUMED" ] && [ ! -e "$NOTES/conversation.$WORKER.$id" ]; then
  echo "a conversation came to $WORKER, which does not hold it" >>"$NOTES/faults"
fi
: >"$NOTES/conversation.$WORKER.$id"
echo "{\"type\":\"system\",\"subtype\":\"init\",\"session_id\":\"$id\"}"
export RESUMED AUTOLAND_ANSWER="$TMPDIR/answer"
echo '{"status": "done", "summary": ""}' >"$AUTOLAND_ANSWER"
sh "$script" >&2 || exit
echo "{\"type\":\"result\",\"subtype\":\"success\",\"is_error\":false,\"session_id\":\"$id\",\"total_cost_usd\":0,\"structured_output\":$(cat "$AUTOLAND_ANSWER")}"
