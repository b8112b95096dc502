# line PRICE QUANTITY: the cost of one line of a receipt, in cents.
line() { echo $(($1 * $2)); }
