"""Keep what was worked out about a file with that file, so that both go together."""

from __future__ import annotations

import functools
from collections.abc import Callable, Hashable
from typing import Any, Concatenate, ParamSpec, Protocol, TypeVar


class HoldsAnswers(Protocol):
    @property
    def answers(self) -> dict[Hashable, Any]: ...


File = TypeVar("File", bound=HoldsAnswers)
P = ParamSpec("P")
Answer = TypeVar("Answer")


def once_per_file(
    ask: Callable[Concatenate[File, P], Answer],
) -> Callable[Concatenate[File, P], Answer]:
    """And for each set of further arguments, which must be hashable."""

    @functools.wraps(ask)
    def recall(file: File, /, *args: P.args, **kwargs: P.kwargs) -> Answer:
        question = ask, args, *kwargs.items()
        if question not in file.answers:
            file.answers[question] = ask(file, *args, **kwargs)
        answer: Answer = file.answers[question]
        return answer

    return recall
