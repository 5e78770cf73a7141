"""What the fork server imports, once for all the workers."""

from fusion_sim.cli.startup import keep_freed_memory
from fusion_sim.parallel.importing import import_for_good

keep_freed_memory()
import_for_good("fusion_sim.experiment")
