"""The stated limits. Past one, the answer is a quick `too_large`."""

from dataclasses import dataclass

from gitmem.base.errors import TooLarge

KIB = 1024
MIB = 1024 * KIB


@dataclass(frozen=True)
class Limit:
    most: int
    label: str
    hint: str

    def check(self, size: int, what: str) -> None:
        if size > self.most:
            raise self.refusal(what)

    def refusal(self, what: str) -> TooLarge:
        return TooLarge(f"{what} is over the limit of {self.label}.", self.hint)


CONTENT = Limit(MIB, "1 MiB", "Split it into several smaller writes.")
FILE = Limit(8 * MIB, "8 MiB for a Markdown file", "Move part of it to another file.")
ATTACHMENT = Limit(30 * MIB, "30 MiB for an attachment", "Keep the file elsewhere and note where it is.")
REQUEST = Limit(48 * MIB, "48 MiB", "Send less in one request.")
METADATA = Limit(4 * KIB, "4 KiB", "Put long text in `content`.")
METADATA_DEPTH = Limit(8, "8 levels", "Flatten it.")
QUERY = Limit(4000, "4,000 characters", "Use fewer words.")
REMARK = Limit(64 * KIB, "64 KiB", "Say it in fewer words, or write a note and refer to it.")
LABEL = Limit(1000, "1,000 characters", "Use a shorter one.")
OPEN_PROPOSALS = Limit(500, "500 open proposals from one client", "Wait for the curator, or withdraw some.")

RESULT_CHARS = 12_000
# Leaves room in one result for the rest of a proposal.
REVIEWABLE_DIFF_CHARS = 10_000
DAILY_NOTE_BYTES = 64 * KIB
# Clients cut a start hook's output at 10,000 bytes. Trusted memory has at least this much of that.
CONTEXT_BYTES = 9800
TRUSTED_CONTEXT_BYTES = 7000
PROMPT_CONTEXT_CHARS = 1500
OPENCLAW_MEMORY_CHARS = 20_000
