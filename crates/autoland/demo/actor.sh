# A script that plays a coding agent. It needs nothing on PATH.

second_try=
prompt=
while read -r line; do
  prompt="$prompt $line"
  # shellcheck disable=SC2034 # The part that follows reads it.
  case $line in "# What went wrong"*) second_try=yes ;; esac
done

# A real agent takes its time. Pausing lets you watch the items overlap.
doing() {
  echo "$1"
  sleep "${PAUSE:-1}" 2>/dev/null
}

write() {
  file=$1
  shift
  doing "Write $file"
  case $file in */*) command -p mkdir -p "${file%/*}" ;; esac
  printf '%s\n' "$@" >"$file"
}

# answer FIELDS
answer() {
  printf '{%s, "cost_usd": 0}\n' "$1" >"$AUTOLAND_ANSWER"
}

finish() {
  answer "\"status\": \"done\", \"summary\": \"$1\""
}

pass() {
  doing "Read the change"
  answer "\"verdict\": \"pass\", \"summary\": \"${1:-}\", \"findings\": []"
}

