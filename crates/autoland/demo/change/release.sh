# Puts lib/ live in the folder $APP_URL, or takes that back.
set -e
live=${APP_URL:?}/app.sh
case $1 in
deploy)
  command -p cp "$live" "$live.before"
  command -p cat lib/*.sh >"$live"
  echo "$AUTOLAND_COMMIT" >"$APP_URL/version"
  ;;
rollback)
  command -p cp "$live.before" "$live"
  echo "$AUTOLAND_PREVIOUS" >"$APP_URL/version"
  ;;
health) /bin/sh -c '. "$0" && count_orders "$1"' "$live" "$APP_URL/orders" ;;
current) command -p cat "$APP_URL/version" ;;
esac
