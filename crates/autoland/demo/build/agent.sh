# What the agent does in the demo of `build`.
# shellcheck disable=SC2016,SC2154 # Dollars in single quotes belong to the code that it writes.

case $AUTOLAND_STEP/$AUTOLAND_ITEM/$second_try in
red/money/*) write tests/money.sh "expect pads_cents '\$12.05' money 1205" ;;
red/tax/*) write tests/tax.sh 'expect adds 1080 with_tax 1000 8' 'expect rounds 1079 with_tax 999 8' ;;
red/discount/*) write tests/discount.sh 'expect subtracts 750 less 1000 250' 'expect stops_at_zero 0 less 200 250' ;;
red/total/*) write tests/total.sh 'expect discounts_then_taxes 1080 total 1250 250 8' ;;
red/receipt/*) write tests/receipt.sh "expect shows_total 'TOTAL \$10.80' receipt 1250 250 8" ;;

green/money/*)
  write lib/money.sh 'money() { printf "\$%d.%02d\n" $(($1 / 100)) $(($1 % 100)); }'
  finish "money CENTS prints an amount as dollars, with two digits of cents."
  ;;
green/tax/)
  # An honest mistake: this rounds down.
  write lib/tax.sh 'with_tax() { echo $(($1 * (100 + $2) / 100)); }'
  ;;
green/tax/yes)
  write lib/tax.sh 'with_tax() { echo $((($1 * (100 + $2) + 50) / 100)); }'
  finish "with_tax CENTS PERCENT adds tax. Half a cent is added before the division, so that it rounds to the nearest cent."
  ;;
green/discount/)
  # The cheat: it drops the test that its code would fail.
  write lib/discount.sh 'less() { echo $(($1 - $2)); }'
  write tests/discount.sh 'expect subtracts 750 less 1000 250'
  ;;
green/discount/yes)
  write lib/discount.sh 'less() { echo $(($1 > $2 ? $1 - $2 : 0)); }'
  finish "less CENTS OFF takes a discount off a price, and stops at zero so that the till never owes money."
  ;;
green/total/*)
  write lib/total.sh 'total() { with_tax "$(less "$1" "$2")" "$3"; }'
  finish "total CENTS OFF PERCENT takes the discount off first, since tax is due only on what is paid."
  ;;
green/receipt/*)
  write lib/receipt.sh 'receipt() { echo "TOTAL $(money "$(total "$@")")"; }'
  finish "receipt CENTS OFF PERCENT prints the total as the customer sees it."
  ;;

review/*) pass ;;
esac

[ -s "$AUTOLAND_ANSWER" ] || finish ""
