# Each line of a file of orders is a day and an amount in cents.
count_orders() { n=0; while read -r _; do n=$((n + 1)); done <"$1"; echo "$n"; }
