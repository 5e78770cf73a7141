"""The experiments of Guan, Zhao and Liu (2019), scored on held-out rows."""

from fusion_sim.paper.local_correction import LocallyCorrectedKNN
from fusion_sim.paper.reproduction import Reproduction, reproduce

__all__ = ["LocallyCorrectedKNN", "Reproduction", "reproduce"]
