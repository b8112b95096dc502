expect multiplies 750 line 250 3
