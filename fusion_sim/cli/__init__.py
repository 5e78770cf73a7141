"""The command line. Scientific libraries are imported inside commands, so `--help` is instant."""

import gc
import io
import os
import signal
import sys

from fusion_sim.cli.commands import app
from fusion_sim.core.errors import InputError

__all__ = ["app", "main"]


def main() -> None:
    """Run the program: bad input exits with 2, and a failure of the machine with 1."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal cannot show
    os.environ["MPLBACKEND"] = "agg"  # a notebook hands down its own, which we may not have
    # Unwound as on Ctrl-C, so that the workers stop too and the results folder is left in order.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        app(prog_name="fusion-sim")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except OSError as error:
        where = f" ({error.filename})" if error.filename else ""
        print(f"error: {error.strerror or error}{where}", file=sys.stderr)
        sys.exit(1)
    except MemoryError:
        print("error: out of memory; try --jobs 1, or a smaller scenario", file=sys.stderr)
        sys.exit(1)
    finally:
        gc.freeze()  # or Python would search all that is left for garbage, just before it ends
