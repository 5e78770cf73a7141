"""What every package stands on: arrays, the clock, errors, limits and the registry of parts."""
