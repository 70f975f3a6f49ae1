"""Reading a form that a browser has sent."""

import re
from dataclasses import dataclass, field

from starlette.datastructures import UploadFile
from starlette.exceptions import HTTPException
from starlette.requests import Request

from gitmem.base import limits
from gitmem.base.errors import Invalid


@dataclass
class Form:
    fields: dict[str, str] = field(default_factory=dict)
    # Each one's name and content.
    files: list[tuple[str, bytes]] = field(default_factory=list)


async def form_of(request: Request) -> Form:
    form = Form()
    try:
        async with request.form(max_part_size=limits.REQUEST.most) as sent:
            for name, value in sent.multi_items():
                if not isinstance(value, UploadFile):
                    form.fields[name] = value.replace("\r\n", "\n")
                elif value.filename:
                    form.files.append((value.filename, await value.read()))
    except HTTPException as error:
        raise Invalid(f"The form cannot be read: {error.detail}", "Go back, and send it again.") from None
    return form


def own_address(given: str | None) -> str:
    """An address on this server to go back to. Any other becomes the timeline's."""
    return given if given and re.fullmatch(r"/(?![/\\])[!-~]*", given) else "/"
