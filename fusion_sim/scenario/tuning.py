"""The tuned numbers of the default method's stages. Those of a classifier are its `parameters`."""

from typing import Annotated

from pydantic import Field

from fusion_sim.scenario.fields import NUMBER, WHOLE, NotNegative, Section

Amount = Annotated[float, Field(ge=1e-6, le=1e6), NUMBER]
Chance = Annotated[float, Field(ge=1e-12, le=0.5), NUMBER]


class Tuning(Section):
    """The tuned numbers of a strategy's stages. They seldom need changing."""

    prior_spread: Amount = 1.0
    """Worth: how far the sources' mean worth is expected to be from the plain method's, as the
    standard deviation of the prior."""
    sensor_spread: Amount = 0.25
    """Worth: how far sources are expected to differ from each other in scale and persistence."""
    joint_head_start: NotNegative = 10.0
    """Worth: a joint node is kept if it clearly lowers the log-loss. It is first credited with the
    loss of so many cases, so that little data cannot drop it."""
    misfit_cap: Amount = 4.0
    """Health: the most misfit that one look can have, in standard deviations."""
    slack: NotNegative = 0.5
    """Health: the misfit that a look may have without adding to the running sum, in standard
    deviations."""
    false_trips: Chance = 0.01
    """Health: the share of sound tracks that may reach a limit."""
    share_of_risk: Chance = 0.2
    """Health and time: the most of `risk` that may go to a false conflict or a false change."""
    doubt: Annotated[float, Field(gt=0, le=1), NUMBER] = 0.3
    """Health: past this share of a limit, no class is ruled out on that sensor's word alone."""
    change_allowance: Amount = 0.02
    """Time: where training shows no change of class, how far the chance of one may move a gap."""
    confidence: Annotated[float, Field(ge=0, le=0.99), NUMBER] = 0.75
    """Set: the chance that your own calibration keeps the risk, and not only the average one."""
    confident_from: Annotated[int, Field(ge=5, le=1_000_000), WHOLE] = 10
    """Set: that confidence is asked for once `risk` allows so many cases past the margin."""
