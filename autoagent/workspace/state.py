"""A run as its journal tells it."""

from collections import deque
from dataclasses import dataclass, field, replace
from typing import Any

from autoagent.core import events as e
from autoagent.core.text import count, one_line
from autoagent.workspace.journal import Journal


@dataclass
class Usage:
    steps: int = 0
    tokens: int = 0
    cost: float | None = None
    seconds: float = 0.0

    def add(self, spent: e.Spent) -> None:
        self.steps += spent.steps
        self.tokens += spent.tokens
        if spent.cost is not None:
            self.cost = (self.cost or 0.0) + spent.cost

    def __str__(self) -> str:
        cost = "" if self.cost is None else f", ${self.cost:.4f}"
        return f"{count(self.steps, 'step')}, {self.tokens:,} tokens{cost}, {self.seconds:.0f} s"


def describe(call: dict[str, Any]) -> str:
    """A command in a few words: its name and first argument."""
    return f"{call['name']}({one_line(str(next(iter(call['args'].values()), '')), 70)})"


@dataclass
class RunState:
    run: str = ""
    goal: str = ""
    started: float = 0.0
    options: dict[str, Any] = field(default_factory=dict)
    inherited: dict[str, Any] = field(default_factory=dict)
    seals: list[str] | None = None
    inputs: str = ""
    inputs_changed: float = 0.0  # when a resume last found the documents changed
    notices: list[str] = field(default_factory=list)
    outputs: list[str] = field(default_factory=list)
    brief: e.Briefed = field(default_factory=lambda: e.Briefed(notes=-1))
    planned: e.Planned | None = None
    model: e.ModelChosen | None = None
    usage: Usage = field(default_factory=Usage)
    step: int = 0
    context: str = ""
    plan: str = ""
    last_steps: deque[str] = field(default_factory=lambda: deque(maxlen=5))
    templates: dict[str, e.TemplateSeen] = field(default_factory=dict)
    changed: dict[str, e.FileChanged] = field(default_factory=dict)  # from the first `before` to the last `after`
    slot: e.SlotDone | None = None
    filled: dict[str, e.DocumentFilled] = field(default_factory=dict)
    told: dict[str, str] = field(default_factory=dict)
    lessons: list[str] = field(default_factory=list)
    agents: dict[str, str] = field(default_factory=dict)
    agent_numbers: dict[str, int] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)
    assumptions: list[str] = field(default_factory=list)
    ended: e.RunEnded | None = None
    gaps: list[str] = field(default_factory=list)  # of the last ending
    _clock: float = 0.0

    @classmethod
    def of(cls, journal: Journal, only: tuple[type[e.Event], ...] = ()) -> "RunState":
        state = cls()
        for _, event in journal.replay(only):
            state.apply(event)
        return state

    @property
    def files(self) -> list[str]:
        """What the run wrote and did not delete."""
        return [path for path, change in self.changed.items() if change.after]

    @property
    def users_words(self) -> str:
        return "\n".join([self.goal, *self.told.values()])

    @property
    def required(self) -> dict[str, str]:
        return {name: seen.text for name, seen in self.templates.items() if seen.required and seen.text}

    def apply(self, event: e.Event) -> None:
        if not self._clock or self.ended or isinstance(event, e.RunResumed | e.Rewound):
            self._clock = event.at
        elif event.at > self._clock:  # an event can be older than the one that was recorded before it
            self.usage.seconds += event.at - self._clock
            self._clock = event.at
        match event:
            case e.RunStarted():
                self.run, self.goal, self.started = event.run, event.goal, event.at
                self.options, self.inherited, self.outputs = event.options, event.inherited, event.outputs
                self.seals, self.inputs = event.seals, event.inputs
            case e.RunResumed():
                self.inputs_changed = event.at if self.inputs not in ("", event.inputs) else self.inputs_changed
                self.options, self.seals, self.inputs, self.ended = event.options, event.seals, event.inputs, None
            case e.Notice() if event.text:
                self.notices.append(event.text)
            case e.Briefed():
                self.brief, self.outputs = event, event.outputs
            case e.Planned():
                self.planned = event
            case e.ModelChosen():
                self.model = event
            case e.Spent():
                self.usage.add(event)
            case e.Replied():
                self.step = max(self.step, event.step)
                self.plan = event.plan if event.plan and not event.agent else self.plan
                what = ", ".join(map(describe, event.commands)) or event.essence or "an invalid reply"
                self.last_steps.append(f"{event.step}. {event.agent + ': ' if event.agent else ''}{what}")
            case e.FileChanged():
                first = self.changed.get(event.path, event)
                self.changed[event.path] = replace(event, before=first.before, was_ours=first.was_ours)
            case e.TemplateSeen():
                self.templates[event.name] = event
            case e.ContextChanged() if not event.agent:
                self.context = event.name
            case e.SlotDone():
                self.slot = event
            case e.DocumentFilled():
                self.filled[event.file] = event
            case e.Noted() if event.key.startswith("told"):
                self.told[event.key] = event.text
            case e.Noted() if event.key.startswith("lesson"):
                self.lessons.append(event.text)
            case e.AgentStarted():
                self.agents[event.name] = event.task
                self.agent_numbers.setdefault(event.name, len(self.agent_numbers) + 1)
            case e.AgentDeleted():
                self.agents.pop(event.name, None)
            case e.SourceFailed():
                self.failed[event.location] = event.cause
            case e.Assumed():
                self.assumptions.append(event.text)
            case e.Rewound():
                self.ended = e.RunEnded("stopped", "The run was rewound.")
            case e.RunEnded():
                self.ended, self.gaps = event, event.gaps


def plan_path(run: str) -> str:
    return f"runs/{run}-plan.md"
