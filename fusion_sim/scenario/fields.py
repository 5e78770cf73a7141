"""The base of every section of a scenario, and the kinds of value that they share."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Self, TypeVar

import pydantic
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, ValidationInfo
from pydantic.fields import FieldInfo

from fusion_sim.core import limits
from fusion_sim.core.problems import composed, nearest

T = TypeVar("T")
PARTIAL = "partial"  # the context in which a section is validated without its faulty keys
_FAULTY = object()


class AlreadyReported(AttributeError):
    """A check needs a value that was refused, and so has nothing to add."""


class Unquoted(str):
    """Text that was typed without quotes, and so may stand for a number, a truth value or null."""

    def guess(self) -> Any:
        """Its value where no schema says what is expected, much as in YAML 1.2.

        >>> [Unquoted(text).guess() for text in ("010", "1e-3", "true", "null", "no", "1:30")]
        [10, 0.001, True, None, 'no', '1:30']
        """
        if re.fullmatch(r"[-+]?[0-9]{1,100}", self):
            return int(self)
        if re.fullmatch(r"[-+]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][-+]?[0-9]+)?", self):
            return float(self)
        if re.fullmatch(r"[-+]?\.(inf|nan)", self.lower()):
            return float(self.replace(".", ""))
        words = {"true": True, "false": False, "null": None, "~": None}
        return words.get(self.lower(), str(self))


def is_null(value: Any) -> bool:
    """Whether nothing was typed, or `null`."""
    return value is None or (isinstance(value, Unquoted) and value.guess() is None)


def _numeric(most: float, unit: str = "") -> BeforeValidator:
    def read(value: Any) -> Any:
        if isinstance(value, str):
            value = Unquoted(value.replace("−", "-")).guess()  # so that 1e3 is a whole number too
        if isinstance(value, bool | str):
            return None  # no number, though pydantic would make one of `true` or `1_0`
        if isinstance(value, int | float) and most < abs(value) < math.inf:
            raise ValueError(f"beyond the limit of {most:g} {unit}")
        return value

    return BeforeValidator(read)


def _text(value: Any) -> Any:
    return composed(str(value)) if type(value) in (str, Unquoted, int, float) else value


def _free(value: Any) -> Any:
    """A value in `parameters`, where only its spelling tells its type."""
    if isinstance(value, dict):
        return {name: _free(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_free(item) for item in value]
    value = value.guess() if isinstance(value, Unquoted) else value
    if not isinstance(value, str | int | float | None) or value != value:
        raise ValueError(f"expected numbers, text, lists or maps, found {value!r:.60}")
    return value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float | Path) else value


def _or_else(stand_in: Any) -> Callable[[Any, Any, ValidationInfo], Any]:
    def validate(value: Any, strictly: Any, info: ValidationInfo) -> Any:
        try:
            return strictly(value)
        except ValidationError:
            if info.context == PARTIAL:
                return stand_in
            raise

    return validate


# These follow a field's bounds, as in `Annotated[int, Field(ge=1), WHOLE]`.
WHOLE = _numeric(math.inf)
NUMBER = _numeric(limits.MAGNITUDE, "for a number")
SECONDS = _numeric(limits.SECONDS, "seconds")
ONE_OR_MORE = BeforeValidator(_listed)  # a single plain item needs no list around it

Text = Annotated[str, BeforeValidator(_text)]
Name = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH), BeforeValidator(_text)]
Number = Annotated[float, NUMBER]
Count = Annotated[int, Field(ge=1), WHOLE]
Positive = Annotated[float, Field(gt=0), NUMBER]
NotNegative = Annotated[float, Field(ge=0), NUMBER]
Probability = Annotated[float, Field(ge=0, le=1), NUMBER]
Seconds = Annotated[float, Field(ge=0), SECONDS]
Span = Annotated[float, Field(gt=0), SECONDS]
Period = Annotated[float, Field(ge=1e-6), SECONDS]  # one tick of the clock
Point = tuple[Number, Number]
Many = Annotated[list[T], ONE_OR_MORE]
Some = Annotated[list[T], Field(min_length=1), ONE_OR_MORE]
# A faulty number keeps its place, so that the length of its list can still be checked.
Vector = Some[Annotated[Number, pydantic.WrapValidator(_or_else(math.nan))]]
Deviation = Positive | list[Positive]  # one for all features, or one for each
Parameters = dict[str, Annotated[Any, BeforeValidator(_free)]]


def _by_key(section: type["Section"]) -> dict[str, FieldInfo]:
    return {field.alias or name: field for name, field in section.model_fields.items()}


def _may_be_blank(field: FieldInfo) -> bool:
    """`faults:` with every item commented out means no faults, but a number may not be blank."""
    default = field.get_default(call_default_factory=True)
    return default in (None, "") or isinstance(default, list | dict | Section)


def _note_shorthands(schema: dict[str, Any], section: type["Section"]) -> None:
    schema["shorthand"] = section.shorthand
    schema["blank"] = [key for key, field in _by_key(section).items() if _may_be_blank(field)]


class Section(BaseModel):
    """A frozen map with known keys. A field's docstring is its entry in the reference."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        populate_by_name=True,
        use_attribute_docstrings=True,
        defer_build=True,  # most sections are only ever validated as parts of a whole scenario
        json_schema_extra=_note_shorthands,
    )
    shorthand: ClassVar[str] = ""  # the key that a bare name stands for, as in `node: pooled_knn`

    @classmethod
    def written_out(cls, given: dict[str, Any]) -> dict[str, Any]:
        """The keys that were given, and those that they imply."""
        return given

    @pydantic.model_validator(mode="before")
    @classmethod
    def _as_typed(cls, given: Any, info: ValidationInfo) -> Any:
        if cls.shorthand and isinstance(given, str | int | float):
            given = {cls.shorthand: given}
        if not isinstance(given, dict):
            return given
        fields = _by_key(cls)
        blank = [key for key in fields if is_null(given.get(key)) and _may_be_blank(fields[key])]
        given = cls.written_out({key: given[key] for key in given if key not in blank})
        if info.context != PARTIAL:
            return given
        misspelt = [nearest(key, fields) for key in given if key not in fields]
        faulty = {key: _FAULTY for key in fields if fields[key].is_required() or key in misspelt}
        return faulty | {key: given[key] for key in given if key in fields}

    _or_faulty = pydantic.field_validator("*", mode="wrap")(staticmethod(_or_else(_FAULTY)))

    @pydantic.model_validator(mode="after")
    def _without_faulty(self) -> Self:
        for name in [name for name, value in self if value is _FAULTY]:
            del self.__dict__[name]
        return self

    if not TYPE_CHECKING:  # which would then accept any attribute

        def __getattr__(self, name):
            if name in type(self).model_fields:
                raise AlreadyReported(name)
            return super().__getattr__(name)
