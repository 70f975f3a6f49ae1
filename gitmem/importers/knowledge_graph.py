"""Lines of server-memory's memory.jsonl: an entry for each observation and each relation."""

from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel, Field

from gitmem.importers.records import Record
from gitmem.markdown.metadata import Metadata
from gitmem.operations.arguments import validated


class Entity(BaseModel):
    name: str
    kind: str = Field("", alias="entityType")
    observations: list[str] = []


class Relation(BaseModel):
    source: str = Field(alias="from")
    to: str
    kind: str = Field(alias="relationType")


def is_graph_line(fields: dict[str, Any]) -> bool:
    return fields.get("type") in ("entity", "relation") and "content" not in fields


def records(where: str, fields: dict[str, Any]) -> Iterator[Record]:
    if fields["type"] == "relation":
        relation = validated(Relation, fields)
        yield Record(
            where, f"{relation.source} {relation.kind} {relation.to}", metadata=Metadata(entity=relation.source)
        )
        return
    entity = validated(Entity, fields)
    title = f"{entity.name} ({entity.kind})" if entity.kind else entity.name
    metadata = Metadata.of(entity=entity.name, tags=entity.kind and [entity.kind])
    for content in [f"{title}: {observation}" for observation in entity.observations] or [title]:
        yield Record(where, content, metadata=metadata)
