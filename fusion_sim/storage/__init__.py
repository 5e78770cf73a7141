"""Writing files and folders of results, so that a failure never loses what was there."""
