"""How results look at a prompt and in a notebook."""

from abc import ABC, abstractmethod
from dataclasses import fields
from typing import Any, ClassVar

from fusion_sim.core import notebook


class Brief(ABC):
    """A dataclass whose repr is what it is about and its fields' names, and not all its numbers."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    @abstractmethod
    def _about(self) -> str: ...

    def __repr__(self) -> str:
        names = ", ".join(each.name for each in fields(self))
        return f"<{type(self).__name__} of {self._about()}; fields: {names}>"


class Pictured(Brief):
    """A result that Jupyter shows as its picture and its main table."""

    def _repr_html_(self) -> str:
        return notebook.to_html(self)
