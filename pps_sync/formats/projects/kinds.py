"""The kinds of a snapshot's records. Apart, since every command needs them and no more."""

SUMMARY, SYMBOL = "snapshot", "symbol"
