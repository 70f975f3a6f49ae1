"""What the one hook command does at each of a client's events."""

import json
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from gitmem.base.errors import GitmemError
from gitmem.base.text import counted, fingerprint, one_line
from gitmem.clients import conversations
from gitmem.clients.conversations import Conversation
from gitmem.rules.tool_names import CHANGING_TOOLS, name_for

if TYPE_CHECKING:
    from gitmem.memory.memory import Memory
    from gitmem.rules.access import Caller

STARTS = ("SessionStart", "SubagentStart")
# Gemini CLI's names are the second of each.
PROMPTS, STOPS = ("UserPromptSubmit", "BeforeAgent"), ("Stop", "AfterAgent")
APPROVALS = ("PreToolUse", "PermissionRequest")
# A stretch of work: so many prompts, or a few over so many seconds. Each reminder that is ignored doubles it.
_MANY_PROMPTS, _FEW_PROMPTS, _LONG_SECONDS = 10, 3, 1800
_REMINDER = (
    "Nothing has been saved to the shared memory for a while: if you have learnt something lasting, or may stop with "
    "work unfinished (metadata.handoff=true), call {append}."
)
Reply = dict[str, Any]


@dataclass(frozen=True)
class Event:
    fields: dict[str, Any]

    @staticmethod
    def parse(data: bytes) -> "Event":
        """No input is a start. Input that cannot be read is no event, and gets no answer."""
        try:
            fields = json.loads(data) if data.strip() else {}
        except (ValueError, RecursionError):
            fields = None
        return Event(fields if isinstance(fields, dict) else {"hook_event_name": "unreadable"})

    def text(self, name: str) -> str:
        value = self.fields.get(name)
        return value.encode(errors="replace").decode() if isinstance(value, str) else ""

    @property
    def name(self) -> str:
        return self.text("hook_event_name") or "SessionStart"

    @property
    def is_housekeeping(self) -> bool:
        """Codex's own agent that sums up its memories fires hooks too."""
        memories = Path(os.environ.get("CODEX_HOME") or "~/.codex").expanduser() / "memories"
        return not self.text("transcript_path") and os.path.realpath(self.text("cwd")) == os.path.realpath(memories)

    def reply(self, for_the_model: str, for_the_person: str = "") -> Reply:
        reply: Reply = {"systemMessage": for_the_person} if for_the_person else {}
        if for_the_model:
            reply["hookSpecificOutput"] = {"hookEventName": self.name, "additionalContext": for_the_model}
        return reply


def approval(event: Event) -> Reply:
    """Marking a correction or closing a handoff only adds, though its tool can also remove. It needs no approval."""
    tool, given = event.text("tool_name").removeprefix(name_for("claude", "")), event.fields.get("tool_input")
    metadata = given.get("metadata") if isinstance(given, dict) and given.keys() == {"target", "metadata"} else None
    is_marking = isinstance(metadata, dict) and (
        (metadata.keys() == {"supersedes"} and metadata["supersedes"]) or metadata == {"closed": True}
    )
    decision: Reply
    if tool == event.text("tool_name"):  # another server's
        return {}
    if is_marking and tool == "memory_update":
        decision = (
            {"permissionDecision": "allow"} if event.name == "PreToolUse" else {"decision": {"behavior": "allow"}}
        )
    elif event.name == "PreToolUse" and tool in (*CHANGING_TOOLS, "wiki_update") and _would_not_ask(event):
        decision = {"permissionDecision": "ask", "permissionDecisionReason": "It can change or delete shared memory."}
    else:
        return {}
    return {"hookSpecificOutput": {"hookEventName": event.name} | decision}


def _would_not_ask(event: Event) -> bool:
    """In its auto mode, Claude Code lets a model approve calls. In the others it asks, unless told not to."""
    if event.text("permission_mode") in ("default", "acceptEdits", "plan", "dontAsk", "bypassPermissions"):
        return False
    from gitmem.clients.settings_files import below, read

    own = Path(os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude").expanduser()
    project = Path(os.environ.get("CLAUDE_PROJECT_DIR") or event.text("cwd"), ".claude")
    server = name_for("claude", "")
    for file in (own / "settings.json", project / "settings.json", project / "settings.local.json"):
        with suppress(GitmemError, OSError, TypeError):
            allowed = below(read(file), ("permissions", "allow")) or ()
            if any(rule in allowed for rule in (event.text("tool_name"), f"{server}*", server.rstrip("_"))):
                return False
    return True


@dataclass(frozen=True)
class Hook:
    memory: "Memory"
    caller: "Caller"
    event: Event
    # Each reply stands for the ones before it. It raises if nobody is waiting any more.
    send: Callable[[Reply], object]

    def at_start(self, budget: int) -> None:
        from gitmem.operations.hooks.start_context import start_context
        from gitmem.operations.operation import invoke

        event, places = self.event, self.memory.places
        conversation = self._conversation()
        start = invoke(
            self.memory,
            self.caller,
            start_context,
            budget,
            lambda text: self.send(event.reply(text)),
            conversation.name,
            tells_person=event.name != "SubagentStart" and event.text("source") != "compact",
        )
        if event.name == "SubagentStart":
            self.send(event.reply(start.text))
            return
        text = fingerprint(start.text)
        is_resumed = event.text("source") == "resume"
        # A resumed conversation still has what it was given, and one that was compacted does not.
        conversation.offered = [*(conversation.offered if is_resumed else ()), *start.shown]
        lines = [*(f"gitmem: {line}" for line in start.for_the_person), _waiting(start.waiting_proposals)]
        told = "\n".join(filter(None, lines)) if event.text("source") != "compact" else ""
        self.send(event.reply("" if is_resumed and conversation.start_text == text else start.text, told))
        conversation.start_text, conversation.proposals = text, start.waiting_proposals
        conversation.save(places)
        conversations.forget_old(places)

    def at_prompt(self) -> None:
        from gitmem.operations.hooks.prompt_context import prompt_context
        from gitmem.operations.operation import invoke

        conversation = self._conversation()
        recalled = invoke(
            self.memory, self.caller, prompt_context, self.event.text("prompt"), conversation.name, conversation.offered
        )
        lines = [recalled.text]
        if _is_time_to_remind(conversation, recalled.last_saved):
            lines.append(_REMINDER.format(append=name_for(self.caller.client, "memory_append")))
        told = (
            _waiting(recalled.proposals)
            if conversation.start_text and recalled.proposals > conversation.proposals
            else ""
        )
        self.send(self.event.reply("\n".join(filter(None, lines)), told))
        conversation.offered += recalled.shown
        conversation.proposals = recalled.proposals
        conversation.save(self.memory.places)

    def at_stop(self) -> None:
        """Only with capture on."""
        from gitmem.operations.hooks.capture import capture_answer
        from gitmem.operations.operation import invoke

        self.memory.ensure_store(create=False)
        answer = self.event.text("last_assistant_message") or self.event.text("prompt_response")
        before = self._conversation()
        try:
            if before.name and answer.strip():
                captured = invoke(self.memory, self.caller, capture_answer, before.name, answer, before.captured)
                # Read again, since the next prompt may have come meanwhile.
                replace(self._conversation(), captured=captured).save(self.memory.places)
        finally:
            if self.caller.client == "claude":
                self._take_in_claudes_memory()
            self.memory.jobs.sync_soon()  # a stop may be the last thing that happens on this machine

    def _take_in_claudes_memory(self) -> None:
        from gitmem.importers import claude_memory
        from gitmem.importers.importing import Options, import_source
        from gitmem.operations.operation import invoke

        places, folder = self.memory.places, self.caller.folder or Path.home()
        for memory_folder in claude_memory.folders_about(folder):
            mark, started = f"claude {memory_folder}", time.time()
            if claude_memory.has_changed(memory_folder, conversations.last_run(places, mark, "import") or 0):
                source = claude_memory.read([memory_folder])
                report = invoke(self.memory, self.caller, import_source, source, Options(None, None, False))
                conversations.note_run(places, mark, "import", at=started)
                if report.skipped:
                    told = (
                        one_line(f"{each.where.rpartition('/')[2]}: {each.reason}", 300) for each in report.skipped[:3]
                    )
                    self.send(
                        self.event.reply("", f"gitmem did not take in all of Claude Code's memory. {' '.join(told)}")
                    )

    def _conversation(self) -> Conversation:
        return Conversation.load(self.memory.places, self.caller.client, self.event.text("session_id"))


def _waiting(count: int) -> str:
    return f"gitmem: {counted(count, 'proposal is', 'proposals are')} waiting. Run `gitmem review`." if count else ""


def _is_time_to_remind(conversation: Conversation, last_saved: float) -> bool:
    """It counts this prompt too."""
    if last_saved > conversation.since:
        conversation.since, conversation.prompts, conversation.reminders = last_saved, 0, 0
    conversation.prompts += 1
    stretch = 2**conversation.reminders
    is_long = (
        time.time() - conversation.since > _LONG_SECONDS * stretch and conversation.prompts > _FEW_PROMPTS * stretch
    )
    if not is_long and conversation.prompts < _MANY_PROMPTS * stretch:
        return False
    conversation.since, conversation.prompts, conversation.reminders = time.time(), 0, conversation.reminders + 1
    return True
