"""Multi-sensor target recognition with belief functions."""
