"""YAML front matter, read with positions so that a change rewrites only its own lines."""

import json
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

from gitmem.base.errors import Invalid
from gitmem.base.text import embedded_json
from gitmem.markdown.blocks import front_matter_range
from gitmem.markdown.lines import Document

_DEPTH = 32
_PLAIN = re.compile(r"[^\W\d_][\w ./-]*(?<! )")
_KEYWORDS = frozenset({"true", "false", "yes", "no", "on", "off", "null", "y", "n", "nan", "inf"})
_JSON_SCALAR = re.compile(r"true|false|null|-?(?:0|[1-9]\d{0,99})(?:\.\d{1,30})?(?:e[-+]\d\d|e-\d{3})?", re.ASCII)


@dataclass
class _Node:
    value: Any
    # Character offsets in the YAML.
    start: int
    end: int
    block: bool = False
    children: dict[Any, "_Node"] = field(default_factory=dict)
    key_start: int = 0
    size: int = 1


class FrontMatter:
    """Raises Invalid, naming the line, if the YAML does not parse."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._document = Document(text)
        self._range = front_matter_range(self._document.lines)
        self._root = _Node({}, 0, 0, block=True)
        if self._range:
            lines = self._document.lines[self._range[0] + 1 : self._range[1]]
            self._yaml = "".join(line + "\n" for line in lines)
            self._offsets = [0, *accumulate(len(line) + 1 for line in lines)]
            self._parse()
        self.fields: dict[str, Any] = self._root.value

    def with_value(self, key: str, value: Any) -> str:
        """The text with one key set. Items of a list that stay the same keep their bytes."""
        node = self._root.children.get(key)
        if node and node.value == value:
            return self._text
        if not self._range:
            return self._document.spliced((0, 0, ["---", *_dump(key, value), "---", ""]))
        if not self._root.block:
            raise self._error(0, "it is one {…} mapping; write a key on each line")
        return self._document.spliced(*self._key_changes(self._root, key, value, self._range[1]))

    def _key_changes(self, mapping: _Node, key: str, value: Any, end: int) -> Iterator[tuple[int, int, list[str]]]:
        """A new key goes before the line `end`."""
        node = mapping.children.get(key)
        anchor = node or next(iter(mapping.children.values()), None)
        # In a list, the first key's line starts with the dash.
        lead = self._yaml[self._yaml.rfind("\n", 0, anchor.key_start) + 1 : anchor.key_start] if anchor else ""
        first, *rest = _dump(key, value)
        if node and node.block and isinstance(node.value, list) and isinstance(value, list) and value:
            yield from self._item_changes(node, value)
        elif node and self._is_on_one_line(node) and (node.value or not rest):
            line = self._line(node.key_start)
            comment = self._yaml[node.end : self._yaml.index("\n", node.end)]
            yield line, line + 1, [f"{lead}{_scalar(key)}: {_scalar(value)}{comment}"]
        else:
            indent = " " * len(lead)
            span = (self._line(node.key_start), self._last_line(node) + 1) if node else (end, end)
            yield *span, [(lead if node else indent) + first, *(indent + line for line in rest)]

    def _is_on_one_line(self, node: _Node) -> bool:
        return not node.block and self._line(node.key_start) == self._last_line(node)

    def without(self, key: str) -> str:
        node = self._root.children.get(key)
        return (
            self._document.spliced((self._line(node.key_start), self._last_line(node) + 1, [])) if node else self._text
        )

    def _item_changes(self, node: _Node, values: list[Any]) -> Iterator[tuple[int, int, list[str]]]:
        items = list(node.children.values())
        indent = self._indent_at(self._dash_before(items[0]))
        for number, item in enumerate(items):
            new = values[number] if number < len(values) else None
            if (
                item.block
                and isinstance(item.value, dict)
                and isinstance(new, dict)
                and item.value.keys() <= new.keys()
            ):
                for key in [*item.value, *(key for key in new if key not in item.value)]:
                    if key not in item.value or item.value[key] != new[key]:
                        yield from self._key_changes(item, key, new[key], self._last_line(item) + 1)
            elif number >= len(values) or item.value != new:
                lines = [indent + line for value in values[number : number + 1] for line in _dump_item(value)]
                yield self._line(self._dash_before(item)), self._last_line(item) + 1, lines
        end = self._last_line(node) + 1
        yield end, end, [indent + line for value in values[len(items) :] for line in _dump_item(value)]

    def _dash_before(self, item: _Node) -> int:
        line = bisect_right(self._offsets, item.start) - 1
        while line and not self._yaml[self._offsets[line] : item.start].lstrip(" ").startswith("-"):
            line -= 1
        return self._offsets[line]

    def _indent_at(self, offset: int) -> str:
        line = self._document.lines[self._line(offset)]
        return " " * (len(line) - len(line.lstrip(" ")))

    def _line(self, offset: int) -> int:
        assert self._range
        return self._range[0] + bisect_right(self._offsets, offset)

    def _last_line(self, node: _Node) -> int:
        return self._line(max(node.end - 1, node.key_start))

    def _error(self, offset: int, problem: str) -> Invalid:
        return Invalid(
            f"The page's front matter cannot be used, at line {self._line(offset) + 1}: {problem}.",
            "Mend that line first, by hand or with memory_update in replace mode.",
        )

    def _parse(self) -> None:
        import yaml

        if (at := self._yaml.find("\ufeff")) >= 0:
            raise self._error(at, "a byte order mark is inside it")
        try:
            # Events, not yaml.load: they have positions, and deep nesting cannot overflow the C stack.
            events = yaml.parse(self._yaml, Loader=yaml.CSafeLoader)
            roots = [self._node(next(events), events, {}, 0) for e in events if isinstance(e, yaml.DocumentStartEvent)]
        except yaml.MarkedYAMLError as error:
            marks = [each.index for each in (error.context_mark, error.problem_mark) if each is not None]
            # An unclosed quote or bracket is noticed late, so where it began is named too.
            offset = marks[0] if marks[-1] >= len(self._yaml) or "simple key" in str(error.context) else marks[-1]
            offset = min(offset, len(self._yaml) - 1)
            began = f" (in what starts at line {self._line(marks[0]) + 1})" if marks[0] < offset else ""
            raise self._error(offset, f"invalid YAML, {error.problem}{began}") from None
        except (yaml.YAMLError, UnicodeError):
            found = re.search("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ufffe\uffff]", self._yaml)
            raise self._error(found.start() if found else 0, "invalid YAML, a character that is not allowed") from None
        if len(roots) > 1 or (roots and not isinstance(roots[0].value, dict)):
            raise self._error(0, "it is not a YAML mapping of keys to values")
        self._root = roots[0] if roots else self._root

    def _node(self, event: Any, events: Iterator[Any], anchors: dict[str, _Node], depth: int) -> _Node:
        import yaml

        start, end = event.start_mark.index, event.end_mark.index
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in anchors:
                raise self._error(start, "invalid YAML, an unknown alias")
            return _Node(anchors[event.anchor].value, start, end, size=anchors[event.anchor].size)
        if isinstance(event, yaml.ScalarEvent):
            node = _Node(event.value if event.style else _plain(event.value), start, end, size=1 + len(event.value))
        else:
            if depth > _DEPTH:
                raise self._error(start, "it is nested too deeply")
            parts = []
            while not isinstance(inner := next(events), yaml.CollectionEndEvent):
                parts.append(self._node(inner, events, anchors, depth + 1))
            end = inner.end_mark.index if inner.end_mark and (event.flow_style or not parts) else parts[-1].end
            node = _Node([part.value for part in parts], start, end, not event.flow_style, dict(enumerate(parts)))
            node.size += sum(part.size for part in parts)
            if node.size > 10 * len(self._yaml):
                raise self._error(start, "its aliases expand too far")
            if isinstance(event, yaml.MappingStartEvent):
                self._pair_up(node, parts)
        if event.anchor:
            anchors[event.anchor] = node
        return node

    def _pair_up(self, node: _Node, parts: list[_Node]) -> None:
        node.children = {}
        for key, value in zip(parts[::2], parts[1::2], strict=True):
            if str(key.value) in node.children:
                raise self._error(key.start, "invalid YAML, a key is there twice")
            value.key_start = key.start
            node.children[str(key.value)] = value
        node.value = {key: child.value for key, child in node.children.items()}


def _plain(scalar: str) -> Any:
    """Only what JSON would read as a number, boolean or null: `01234`, `no` and dates stay text."""
    return None if scalar in ("", "~") else json.loads(scalar) if _JSON_SCALAR.fullmatch(scalar) else scalar


def _scalar(value: Any) -> str:
    """JSON is YAML that every parser reads alike."""
    plain = isinstance(value, str) and _PLAIN.fullmatch(value) and value.lower() not in _KEYWORDS
    return str(value) if plain else embedded_json(value)


def _dump(key: str, value: Any) -> list[str]:
    if isinstance(value, list) and value:
        return [f"{_scalar(key)}:", *(f"  {line}" for item in value for line in _dump_item(item))]
    return [f"{_scalar(key)}: {_scalar(value)}"]


def _dump_item(item: Any) -> list[str]:
    if not isinstance(item, dict) or not item:
        return [f"- {_scalar(item)}"]
    first, *rest = [line for key, value in item.items() for line in _dump(key, value)]
    return [f"- {first}", *(f"  {line}" for line in rest)]
