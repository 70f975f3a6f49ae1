"""The claims in a wiki page's front matter."""

import re
from collections.abc import Sequence
from typing import Any

from gitmem.base.errors import Invalid
from gitmem.base.text import one_line
from gitmem.base.times import parsed_time
from gitmem.markdown.entries import derived_id
from gitmem.rules import paths

Claim = dict[str, Any]
CONTESTED = frozenset({"contested", "contradicted", "refuted", "superseded"})
# On a promoted claim whose id its writer chose: who that was. Only that writer's drafts can change it again.
_DRAFTED_BY = "draftedBy"
_DERIVED_ID = re.compile(r"claim\..*\.[0-9a-f]{6}")


def claims_of(fields: dict[str, Any]) -> list[Claim]:
    listed = fields.get("claims")
    return [_as_claim(item) for item in listed if item] if isinstance(listed, list) else []


def is_contested(claim: Claim) -> bool:
    return status_of(claim) in CONTESTED


def status_of(claim: Claim) -> str:
    return " ".join(str(claim.get("status") or "").lower().split())[:40]


def as_line(claim: Claim, width: int) -> str:
    """A claim's text, marked if it may not pass as a plain fact."""
    return one_line(str(claim.get("text", "")), width) + (f" [{status_of(claim)}]" if is_contested(claim) else "")


def _as_claim(item: Any) -> Claim:
    return item if isinstance(item, dict) else {"text": str(item)}


def _wording(claim: Claim) -> str:
    return " ".join(paths.fold(str(claim.get("text", ""))).split())


def is_older(claim: Claim, other: Claim) -> bool:
    """A draft that is promoted again must not undo a correction that was made since."""
    first, second = parsed_time(claim.get("updatedAt")), parsed_time(other.get("updatedAt"))
    return bool(first and second and first < second)


def _has_chosen_id(claim: Claim) -> bool:
    return "id" in claim and not has_derived_id(claim)


def has_derived_id(claim: Claim) -> bool:
    """An id that gitmem made from the claim's text means the same claim on any page."""
    return bool(_DERIVED_ID.fullmatch(str(claim.get("id"))))


def has_hash_in_id(claim: Claim) -> bool:
    """Also the id that a merge gave it, to tell it apart."""
    return has_derived_id(claim) or str(claim.get("id")).endswith(f".{derived_id(_wording(claim))[:4]}")


def drafted_by(writer: str, claims: Sequence[Claim]) -> list[Claim]:
    return [claim | {_DRAFTED_BY: writer} if _has_chosen_id(claim) else claim for claim in claims]


def with_free_ids(drafted: Sequence[Claim], on_page: Sequence[Claim], proposer: str) -> list[Claim]:
    """A draft's claims, each with another id where someone else has given its id to a different claim."""
    taken = {str(claim["id"]): claim for claim in on_page if "id" in claim}
    result = []
    for claim in drafted:
        theirs = taken.get(str(claim["id"])) if _has_chosen_id(claim) else None
        writer = claim.get(_DRAFTED_BY, proposer)
        apart = f"{claim.get('id')}.{writer}"
        if not theirs or theirs.get(_DRAFTED_BY) == writer:
            result.append(claim)
        elif apart in taken or _wording(theirs) != _wording(claim):
            result.append(claim | {"id": apart})
        else:  # the same claim, which stays its first writer's
            result.append({key: value for key, value in claim.items() if key != _DRAFTED_BY})
    return result


def by_key(claims: Sequence[Claim]) -> dict[str, Claim]:
    """A page that was edited by hand may have one id twice."""
    keyed: dict[str, Claim] = {}
    for claim in claims:
        key = str(claim.get("id") or _wording(claim))
        keyed[f"{key} ({_wording(claim)})" if key in keyed else key] = claim
    return keyed


def told_apart(claims: dict[str, Claim], others: dict[str, Claim], base: dict[str, Claim]) -> list[Claim]:
    """One side of a merge, with a new id for each claim whose id the other side has just given to another."""
    result = []
    for key, claim in claims.items():
        collides = key not in base and key in others and _wording(others[key]) != _wording(claim)
        result.append(claim | {"id": f"{key}.{derived_id(_wording(claim))[:4]}"} if collides else claim)
    return result


def upserted_claims(fields: dict[str, Any], claims: Sequence[Claim], slug: str, time: str) -> Any:
    """The page's claims, with each of these in place of the one with its id or, if it was given none, its text."""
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
        at = by_id.get(claim_id)
        if at is None and claim.get("text") and not _has_chosen_id(claim):
            at = by_text.get(_wording(claim))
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
