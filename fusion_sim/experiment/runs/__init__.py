"""Single runs and recordings in full detail: `run` and `recognise`."""
