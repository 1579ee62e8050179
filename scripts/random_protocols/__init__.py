"""The programs and the oracle of `scripts/protocols`."""
