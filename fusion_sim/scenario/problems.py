"""The wording of problems, as `experiment` imports it. It is defined in `fusion_sim.problems`."""

from fusion_sim.problems import listed, unknown

__all__ = ["listed", "unknown"]
