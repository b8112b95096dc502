# What the agent does in the demo of `backlog`.
# shellcheck disable=SC2016 # Dollars in single quotes belong to the code that it writes.

export PAUSE=0.3

case $AUTOLAND_STEP/$AUTOLAND_ITEM in
red/M0-2) write tests/cart.sh 'expect adds 650 cart_total 400 250' 'expect empty 0 cart_total' ;;
green/M0-2)
  write lib/cart.sh 'cart_total() { sum=0; for cents; do sum=$((sum + cents)); done; echo $sum; }'
  finish "cart_total adds up its arguments, in cents."
  ;;
red/M0-3) write tests/tax.sh 'expect adds_a_fifth 780 cart_with_tax 400 250' ;;
green/M0-3)
  write lib/tax.sh 'cart_with_tax() { echo $(($(cart_total "$@") * 120 / 100)); }'
  finish "cart_with_tax adds 20% to the cart's total."
  ;;
review/*) pass ;;
esac

[ -s "$AUTOLAND_ANSWER" ] || finish ""
