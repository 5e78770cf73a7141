"""The former home of these names, which `fusion_sim.classify` exports."""

from fusion_sim.classify.splits import balanced_groups, dealt, held_out_folds

__all__ = ["balanced_groups", "dealt", "held_out_folds"]
