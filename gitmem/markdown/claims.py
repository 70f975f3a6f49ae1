"""The claims in a wiki page's front matter."""

from collections.abc import Sequence
from typing import Any

from gitmem import paths
from gitmem.errors import Invalid
from gitmem.markdown.entries import derived_id
from gitmem.times import parsed_time

Claim = dict[str, Any]
_CONTESTED = frozenset({"contested", "contradicted", "refuted", "superseded"})


def claims_of(fields: dict[str, Any]) -> list[Claim]:
    listed = fields.get("claims")
    return [_as_claim(item) for item in listed if item] if isinstance(listed, list) else []


def claim_key(claim: Claim) -> str:
    return str(claim.get("id") or _wording(claim))


def is_contested(claim: Claim) -> bool:
    return str(claim.get("status", "")).strip().lower() in _CONTESTED


def _as_claim(item: Any) -> Claim:
    return item if isinstance(item, dict) else {"text": str(item)}


def _wording(claim: Claim) -> str:
    return " ".join(paths.fold(str(claim.get("text", ""))).split())


def is_older(claim: Claim, other: Claim) -> bool:
    """A draft that is promoted again must not undo a correction that was made since."""
    first, second = parsed_time(claim.get("updatedAt")), parsed_time(other.get("updatedAt"))
    return bool(first and second and first < second)


def upserted_claims(fields: dict[str, Any], claims: Sequence[Claim], slug: str, time: str) -> Any:
    listed = fields.get("claims") or []
    if not claims:
        return listed
    if not isinstance(listed, list):
        raise Invalid("`claims` in the page's front matter is not a list.", "Mend the front matter first.")
    result = list(listed)
    by_id = {str(item["id"]): n for n, item in enumerate(result) if isinstance(item, dict) and "id" in item}
    by_text = {_wording(_as_claim(item)): n for n, item in enumerate(result)}
    for claim in claims:
        claim_id = str(claim.get("id", ""))
        at = by_id.get(claim_id, by_text.get(_wording(claim)) if claim.get("text") else None)
        if at is None:
            if not claim.get("text"):
                raise Invalid("A new claim needs `text`.", "Give its text, or the id of a claim that is on the page.")
            # From the text, not a counter, so that claims added on two branches cannot share an id.
            claim_id = f"claim.{slug}.{derived_id(_wording(claim))[:6]}"
            while claim_id in by_id:
                claim_id = f"claim.{slug}.{derived_id(claim_id)[:6]}"
            at = len(result)
            result.append({"id": claim_id} | claim | {"updatedAt": claim.get("updatedAt", time)})
        else:
            old = _as_claim(result[at])
            # What it was found by stays as the page has it.
            found_by = ("id",) if claim_id in by_id else ("id", "text")
            new = old | claim | {key: old[key] for key in found_by if key in old}
            if new != old and not is_older(claim, old):
                result[at] = new | {"updatedAt": claim.get("updatedAt", time)}
        stored = _as_claim(result[at])
        by_text[_wording(stored)] = at
        if "id" in stored:
            by_id[str(stored["id"])] = at
    return result
