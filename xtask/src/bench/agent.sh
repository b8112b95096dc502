# The scripted agent that autoland and its peer both drive. It sleeps for as long as its item's
# plan says: the peer's one call for all of it, and autoland's red and green for half each.
step=${AUTOLAND_STEP:-all}
if [ "$step" = all ]; then
  item=$({ echo "$*"; cat; } | grep -o 'item-[0-9]*' | head -n 1)
else
  item=$AUTOLAND_ITEM
  cat >"$NOTES/prompts/$step.$item"
fi
echo "$step" >>"$NOTES/calls"
read -r whole half trait needs <"$NOTES/plan/$item"
for need in $needs; do
  [ -f "src/$need" ] || { echo "$item started without $need" | tee -a "$NOTES/faults" >&2 && exit 1; }
done

pause() { [ "$1" = 0.000 ] || sleep "$1"; }
write_test() { echo "# src/$item" >"tests/test_$item.sh"; }
write_source() {
  echo right >"src/$item"
  if [ "$trait" = fails-once ] && [ ! -e "$NOTES/failed.$item" ]; then
    echo wrong | tee "$NOTES/failed.$item" >"src/$item"
  elif [ "$trait" = shares ]; then
    echo "$item" >>src/shared
  elif [ "$trait" = floods ]; then
    yes "A line of an agent that has far too much to say, and says it all." | head -c 1000000000
  fi
}

case $step in
red) pause "$half" && write_test ;;
green) pause "$half" && write_source ;;
resolve) pause "$half" && sed -i.old '/^[<=>]/d' src/shared && rm src/shared.old ;;
review) pause "$half" && echo '{"verdict": "pass", "findings": []}' >"$AUTOLAND_ANSWER" ;;
all)
  pause "$whole" && write_test && write_source && git add --all && git commit --quiet -m "Add $item"
  echo '{"type":"result","subtype":"success","result":"done","usage":{"input_tokens":1,"output_tokens":1}}'
  ;;
esac
