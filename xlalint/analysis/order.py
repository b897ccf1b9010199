"""Two orders of events: that of the walk, and that of each path through the branches."""

from __future__ import annotations

import bisect
import heapq
import itertools
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, TypeVar


@dataclass(eq=False, slots=True)
class Node:
    """A point on the paths. One that is not of a subclass is where two of them meet."""

    at: int = field(default=-1, init=False)  # in the order of the walk
    before: tuple[Node, ...] = field(default=(), init=False, repr=False)
    after: list[Node] = field(default_factory=list, init=False, repr=False)

    def follow(self, *earlier: Node) -> None:
        self.before = earlier
        for one in earlier:
            one.after.append(self)

    def past(self, *stops: type) -> Iterator[Any]:
        """What comes before it on some path, latest first, as far as an event of these kinds."""
        return self._walk("before", -1, stops)

    def future(self, *stops: type) -> Iterator[Any]:
        """What comes after it on some path, earliest first, as far as an event of these kinds."""
        return self._walk("after", 1, stops)

    def _walk(self, link: str, sign: int, stops: tuple[type, ...]) -> Iterator[Node]:
        seen, tie = {self}, itertools.count(1)
        waiting = [(0, 0, self)]
        while waiting:
            node = heapq.heappop(waiting)[2]
            if node is not self and type(node) is not Node:
                yield node
                if isinstance(node, stops):
                    continue
            for other in getattr(node, link):
                if other not in seen:
                    seen.add(other)
                    heapq.heappush(waiting, (sign * other.at, next(tie), other))


def meeting(a: Node, b: Node) -> Node:
    node = Node()
    node.at = max(a.at, b.at)
    node.follow(a, b)
    return node


N = TypeVar("N", bound=Node)
_AT = attrgetter("at")


class Events(list[Node]):
    """In the order of the walk, which takes one side of a branch and then the other."""

    def __init__(self) -> None:
        self._by_kind: defaultdict[type, list[Any]] = defaultdict(list)

    def add(self, event: Node) -> None:
        event.at = len(self)
        self.append(event)
        self._by_kind[type(event)].append(event)

    def of(self, kind: type[N], start: int = 0, stop: int = sys.maxsize) -> list[N]:
        """Those of one kind, from one position up to another."""
        events = self._by_kind[kind]
        if not events or events[-1].at < start:
            return []
        first = bisect.bisect_left(events, start, key=_AT)
        return events[first : bisect.bisect_left(events, stop, first, key=_AT)]

    def break_cycles(self) -> None:
        for event in self:
            event.after.clear()
            event.before = ()
        self.clear()
        self._by_kind.clear()

    def count_of(self, kind: type) -> int:
        return len(self._by_kind[kind])
