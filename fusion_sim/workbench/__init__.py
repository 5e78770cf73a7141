"""A typed table of masses under several rules: the work of `fusion-sim combine`."""
