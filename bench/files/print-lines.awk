# Prints `count` lines of about 120 bytes, as a web app's log has them.
BEGIN {
    for (n = 1; n <= count; n++)
        printf "level=%s component=checkout order=%d user=%d took=%dms msg=\"the payment provider answered for the basket\"\n",
            n % 1000 ? "info" : "error", n, n * 7919 % 100003, n % 251
}
