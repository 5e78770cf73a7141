"""What the fork server imports, once for all the workers."""

from fusion_sim.cli.startup import import_engine

import_engine()
