"""The kinds of value that the sections share."""

from collections.abc import Callable
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    GetPydanticSchema,
    PlainValidator,
)
from pydantic_core import core_schema

from automation.refusal import Refusal
from automation.times import parse_duration, parse_zone
from channels.contract import Address
from channels.words import language_of, languages
from gateway.home import expanded
from gateway.redact import hide


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _when_given(section: Any, _: object) -> core_schema.CoreSchema:
    return core_schema.no_info_plain_validator_function(section.model_validate)


S = TypeVar("S", bound=Section)
# Its validator is built only if the file has it. That halves the time to read a usual config.
Table = Annotated[S, GetPydanticSchema(_when_given)]


def parsed(parse: Callable[[str], Any]) -> PlainValidator:
    """Reads a value with a function that refuses bad text."""

    def validate(value: object) -> Any:
        try:
            return parse(str(value))
        except Refusal as refusal:
            raise ValueError(str(refusal)) from None

    return PlainValidator(validate)


def _secret(value: str) -> str:
    hide(value.strip())
    return value.strip()


def _folder(path: str) -> str:
    """As written, so that a backup restored by another user finds that user's."""
    if "\0" in path:
        raise ValueError("a path cannot hold a NUL character")
    try:
        expanded(path)
    except Refusal as refusal:
        raise ValueError(str(refusal)) from None
    return path


def _number_as_text(value: object) -> object:
    return str(value) if type(value) is int else value


def _language(tag: str) -> str:
    if code := language_of(tag):
        return code
    raise ValueError(f"there is no catalog for '{tag}'; choose from {', '.join(languages())}")


Duration = Annotated[float, parsed(parse_duration)]
PositiveDuration = Annotated[Duration, Field(gt=0)]
Zone = Annotated[str, parsed(parse_zone)]
Language = Annotated[str, AfterValidator(_language)]
Place = Annotated[Address, parsed(Address.parse)]
Folder = Annotated[str, AfterValidator(_folder)]
Secret = Annotated[str, AfterValidator(_secret)]
# Not `str.strip` itself: pydantic is slow to read a built-in's signature.
Trimmed = Annotated[str, AfterValidator(lambda text: text.strip())]
Id = Annotated[Trimmed, BeforeValidator(_number_as_text)]
