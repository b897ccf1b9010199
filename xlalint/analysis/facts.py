"""What the analysis found out. Rules read nothing else.

One line can have many events: one for each call and each pass that reaches it. Lists of ops hold
only what is certain, so an unresolved call empties them. A rule can ask for

- all events of a kind, or those in a timer's region: `facts.events.of(Wait, start, stop)`;
- those in a loop: `loop.events(Barrier)`;
- those on the paths around one: `event.since_barrier()`, `event.until_barrier()`, `event.past()`.
"""

from __future__ import annotations

import functools
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from xlalint.analysis.control import *  # noqa: F403 - rules import all these from here
from xlalint.analysis.events import *  # noqa: F403
from xlalint.analysis.events import Barrier, Event, Iteration, Loop, Op, Read
from xlalint.analysis.order import Events
from xlalint.analysis.state.history import History
from xlalint.analysis.timing import *  # noqa: F403
from xlalint.analysis.timing import Timer
from xlalint.analysis.variation import *  # noqa: F403
from xlalint.models.runtime import Runtime
from xlalint.source.tree import ParsedFile, Site

Work, Pass = Op, Iteration  # their names in the first release

E = TypeVar("E", bound=Event)


@dataclass(eq=False)
class Facts:
    """All that was learnt, for one runtime, from one entry file and the code that it reaches."""

    entry: ParsedFile
    runtime: Runtime
    events: Events = field(default_factory=Events)
    history: History = field(default_factory=History)
    uses_device: bool = False
    ran_away: Site | None = None  # a call whose tree was too large to walk
    notes: dict[tuple[Site, str], None] = field(default_factory=dict)  # for `--verbose`
    _machine: object = None  # which a deferred import still needs
    _program: object = None  # what the fixes have worked out from these

    def reportable(self, kind: type[E]) -> list[E]:
        return [event for event in self.events.of(kind) if event.is_reportable]

    @functools.cached_property
    def timers(self) -> list[Timer]:
        return self.reportable(Timer)

    @functools.cached_property
    def reads(self) -> list[Read]:
        return self.reportable(Read)

    @functools.cached_property
    def barriers(self) -> list[Barrier]:
        return self.reportable(Barrier)

    @functools.cached_property
    def loops(self) -> list[Loop]:
        return self.reportable(Loop)

    def discard(self) -> None:
        """Free the bulk of them now. They hold cycles, which the collector is slow to find."""
        if self._machine:
            vars(self._machine).clear()
        self.history.break_cycles()
        self.events.break_cycles()
        self.history, self._program = History(), None

    def at(self, site: Site) -> SiteNotes:
        """What a guess from a name is given, so that its note lands on this site."""
        return SiteNotes(self, site)


class SiteNotes(NamedTuple):
    facts: Facts
    site: Site

    @property
    def runtime(self) -> Runtime:
        return self.facts.runtime

    def note(self, text: str) -> None:
        self.facts.notes[self.site, text] = None
