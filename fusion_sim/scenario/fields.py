"""The base of every section of a scenario, and the kinds of value that they share."""

import unicodedata
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

Name = Annotated[str, Field(min_length=1)]
Positive = Annotated[float, Field(gt=0)]
NonNegative = Annotated[float, Field(ge=0)]
Probability = Annotated[float, Field(ge=0, le=1)]
Period = Annotated[float, Field(ge=1e-6)]  # one tick of the clock
Point = tuple[float, float]
Parameters = dict[str, Any]


def composed(name: str) -> str:
    """A name with its accents in one form, since systems store `é` in two."""
    return unicodedata.normalize("NFC", name)


class Section(BaseModel):
    """A frozen map with known keys. A field's docstring is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        populate_by_name=True,
        use_attribute_docstrings=True,
    )
