"""How a tool's arguments are read."""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel

from gitmem.base import limits
from gitmem.base.errors import Invalid
from gitmem.base.text import check_storable, is_blank, one_line


def _text(limit: limits.Limit, *, in_bytes: bool = False, blank_is_none: bool = False) -> AfterValidator:
    def check(text: str | None, info: Any) -> str | None:
        if text is None or (blank_is_none and is_blank(text)):
            return None
        name = f"`{to_camel(info.field_name)}`"
        limit.check(len(text), name)
        check_storable(text, name)
        limit.check(len(text.encode()) if in_bytes else 0, name)
        return text

    return AfterValidator(check)


def _decoded(value: Any) -> Any:
    """Models often send an object or a list as a string of JSON."""
    if isinstance(value, str) and value.lstrip().startswith(("{", "[", "null")):
        try:
            return json.loads(value)
        except (ValueError, RecursionError):
            raise ValueError("is not valid JSON") from None
    return None if value == "" else value


def _listed(value: Any) -> Any:
    value = _decoded(value)
    return value if value is None or isinstance(value, list) else [value]


def _as_list_if_one(value: Any) -> Any:
    """A list may come as a string of JSON, or as ids with commas between."""
    if isinstance(value, str) and re.fullmatch(r"\s*[\w-]+(\s*,\s*[\w-]+)+\s*", value):
        return [each.strip() for each in value.split(",")]
    return _decoded(value) if isinstance(value, str) and value.lstrip().startswith("[") else value


def _lowered(value: Any) -> Any:
    return value.strip().lower() if isinstance(value, str) else value


Content = Annotated[str, _text(limits.CONTENT, in_bytes=True)]
Remark = Annotated[str, _text(limits.REMARK, in_bytes=True)]
Label = Annotated[str, _text(limits.LABEL)]
OptionalLabel = Annotated[str | None, _text(limits.LABEL, blank_is_none=True)]
QueryText = Annotated[str | None, _text(limits.QUERY, blank_is_none=True)]
JsonObject = Annotated[dict[str, Any] | None, BeforeValidator(_decoded)]
OneOrMore = Annotated[
    Label | Annotated[list[Label], Field(min_length=1, max_length=50)], BeforeValidator(_as_list_if_one)
]
AS_LIST = BeforeValidator(_listed)
ANY_CASE = BeforeValidator(_lowered)
CURATORS_ONLY = "x-curators-only"
CURSOR: Any = Field(None, description="`nextCursor` of the last page.")


def for_curators(description: str, default: Any = None) -> Any:
    """A field that only a curator can use, and that other agents' schemas therefore leave out."""
    return Field(default, description=description, json_schema_extra={CURATORS_ONLY: True})


class Arguments(BaseModel):
    # An argument that is ignored could be the one that was meant to keep a note private.
    model_config = ConfigDict(alias_generator=to_camel, extra="forbid", coerce_numbers_to_str=True, defer_build=True)

    client_id: OptionalLabel = Field(None, alias="client_id", description="Who you are.")

    def refuse(self, *names: str, because: str) -> None:
        """Refuse arguments that do not apply to this call. Ignoring one would do something other than was asked."""
        for name in names:
            if name in self.model_fields_set and getattr(self, name) not in (None, "", {}, []):
                alias = type(self).model_fields[name].alias or name
                raise Invalid(f"`{alias}` does not apply here: {because}.", f"Nothing was done. Leave `{alias}` out.")


A = TypeVar("A", bound=BaseModel)


def validated(model: type[A], raw: Mapping[str, Any]) -> A:
    """`null` means "not given". The error never repeats a value, which could be a secret."""
    try:
        return model.model_validate({key: value for key, value in raw.items() if value is not None})
    except ValidationError as error:
        problems = []
        for each in error.errors(include_input=False, include_url=False)[:5]:
            problem = _PROBLEMS.get(each["type"], each["msg"].removeprefix("Value error, ").removeprefix("Input "))
            place = (str(part) for part in each["loc"] if "[" not in str(part))  # without the arms of a union
            problems.append(f"`{one_line('.'.join(place), 60)}` {problem}")
        known = [field.alias or name for name, field in model.model_fields.items() if name != "client_id"]
        raise Invalid("; ".join(problems) + ".", f"{ARGUMENTS_ARE} {', '.join(known) or 'nothing'}.") from None


ARGUMENTS_ARE = "It takes:"
_PROBLEMS = {
    "missing": "is required",
    "extra_forbidden": "is unknown",
    "string_unicode": "holds a lone surrogate or bytes that are not UTF-8",
}


def require_text(text: str | None, name: str) -> str:
    if not text or is_blank(text):
        raise Invalid(f"`{name}` is empty.", f"Give some text as `{name}`.")
    return text
