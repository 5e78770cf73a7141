"""Many runs under several strategies: `compare` and `sweep`."""
