"""Which names in one file may lead to a runtime's device or barrier, or to one of its triggers."""

from __future__ import annotations

import functools
import heapq
import itertools
import re
from collections.abc import Iterable
from typing import NamedTuple

from xlalint.models import guesses
from xlalint.models.runtime import Runtime, Trigger
from xlalint.project.evidence import Detector
from xlalint.project.outline import Definition, Outline

# For each name, how many definitions lie between it and the call that made a device. One that only
# hands on what another gives does not count.
Hops = dict[str, int]
# What is followed from file to file: a runtime, or one of its triggers.
Lead = Runtime | Trigger

_TEST_FRAMEWORK = re.compile("pytest|unittest|absltest|TestCase")


class Taint(NamedTuple):
    functions: list[str]
    exported: Hops


CLEAN = Taint([], {})


def lower(hops: Hops, more: Iterable[tuple[str, int]]) -> None:
    for name, count in more:
        hops[name] = min(count, hops.get(name, count))


class Tainter:
    """Keeps what does not change when more is learnt about the file's imports."""

    def __init__(
        self, outline: Outline, detector: Detector | None, lead: Lead, *, is_package: bool
    ) -> None:
        """A file with no evidence of its own has no detector."""
        self._outline = outline
        self._is_package = is_package
        self._bound = [pair for one in outline.imports for pair in one.names]
        self._detector = detector
        self._is_trigger = isinstance(lead, Trigger)
        self._needs_loop = isinstance(lead, Trigger) and lead.needs_loop

    def taint(self, inherited: Hops) -> Taint:
        """Only a device is passed on to other files: a barrier alone gives them nothing to find."""
        if inherited and self._is_trigger and self._tests_no_timing:
            inherited = {
                name: inherited[name] for name in filter(guesses.speaks_of_timing, inherited)
            }
        names = {alias: inherited[name] for name, alias in self._bound if name in inherited}
        if ("*", "*") in self._bound:
            lower(names, inherited.items())
        exported = {**(inherited if self._is_package else {}), **names}
        if inherited.keys() - {name for name, _ in self._bound}:
            lower(names, ((name, inherited[name]) for name in self._members & inherited.keys()))
        if not self._detector and not any(name in self._outline.text for name in names):
            return Taint([], exported)
        origins: dict[Definition, int] = {}
        for name, hops in names.items():
            for user in self._by_word.get(name, ()):
                distance = hops + (name not in user.hands_on)
                origins[user] = min(distance, origins.get(user, distance))
        users = self._users(origins | self._origins)
        for definition, hops in users.items():
            lower(exported, ((name, hops) for name in definition.exports()))
        if self._detector:
            lower(exported, ((alias, 1) for alias in self._detector.aliases))
        users |= self._stepping
        if self._needs_loop:
            looping = {one: 0 for one in users if one.may_loop}
            users = {
                one: 0 for one in self._users(looping) if not guesses.tries_values(one.function)
            }
        return Taint(sorted({definition.function for definition in users}), exported)

    @functools.cached_property
    def _tests_no_timing(self) -> bool:
        """Each of a suite's tests would walk the same library again, for the same findings."""
        modules = (f"{one.module} {one.names}" for one in self._outline.imports)
        if not any(map(_TEST_FRAMEWORK.search, modules)):
            return False
        tests = [one.function for one in self._definitions if guesses.tries_values(one.function)]
        return bool(tests) and not any(map(guesses.speaks_of_timing, tests))

    @functools.cached_property
    def _members(self) -> set[str]:
        return self._outline.members_of({alias for _, alias in self._bound})

    @functools.cached_property
    def _definitions(self) -> list[Definition]:
        return [
            definition for definition in self._outline.definitions if not definition.only_imports
        ]

    @functools.cached_property
    def _by_word(self) -> dict[str, list[Definition]]:
        by_word: dict[str, list[Definition]] = {}
        for definition in self._definitions:
            for word in definition.words:
                by_word.setdefault(word, []).append(definition)
        return by_word

    @functools.cached_property
    def _origins(self) -> dict[Definition, int]:
        detector = self._detector
        return {
            one: 0
            for one in self._definitions
            if detector and detector.is_origin(one.text, one.words)
        }

    @functools.cached_property
    def _stepping(self) -> dict[Definition, int]:
        detector = self._detector
        return self._users(
            {
                one: 0
                for one in self._definitions
                if detector and detector.works_with_device(one.text, one.words)
            }
        )

    def _users(self, origins: dict[Definition, int]) -> dict[Definition, int]:
        """The origins and the definitions that use what they define, each with its distance."""
        found: dict[Definition, int] = {}
        names_done, whole_classes = {""}, {""}
        order = itertools.count()
        waiting = sorted((hops, next(order), definition) for definition, hops in origins.items())
        while waiting:
            hops, _, definition = heapq.heappop(waiting)
            if definition in found:
                continue
            found[definition] = hops
            users: list[tuple[Definition, bool]] = []  # and whether each only hands it on
            if (
                definition.is_class or definition.function.startswith("__")
            ) and definition.owner not in whole_classes:
                # Any method may use what a base class or `__init__` set up.
                whole_classes.add(definition.owner)
                users += ((one, False) for one in self._by_owner[definition.owner])
            for name in definition.defines - names_done:
                names_done.add(name)
                # A class's own head names it too, which says nothing of its other methods.
                users += (
                    (one, name in one.hands_on)
                    for one in self._by_word.get(name, ())
                    if not (one.is_class and one.owner == name)
                )
            for user, hands_on in users:
                if user not in found:
                    heapq.heappush(waiting, (hops + (not hands_on), next(order), user))
        return found

    @functools.cached_property
    def _by_owner(self) -> dict[str, list[Definition]]:
        by_owner: dict[str, list[Definition]] = {}
        for definition in self._definitions:
            by_owner.setdefault(definition.owner, []).append(definition)
        return by_owner
