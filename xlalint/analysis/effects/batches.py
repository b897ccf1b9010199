"""How batches come to differ: padding gives each its own width, and a sampler each rank its own."""

from __future__ import annotations

import re

import libcst as cst

from xlalint.analysis import changes, ranks
from xlalint.analysis.effects.flows import follows
from xlalint.analysis.effects.library import Invocation
from xlalint.analysis.machine import Frame, Machine
from xlalint.analysis.state.values import (
    NONE,
    Arguments,
    Bound,
    Function,
    Instance,
    Native,
    Sequence,
    Unknown,
    Value,
    constant,
    integer,
    variations,
    within,
)
from xlalint.analysis.variation import (
    SHAPES,
    Cause,
    Variation,
    Variations,
)
from xlalint.models import guesses
from xlalint.models.api import Parameter
from xlalint.models.lowering import Flow
from xlalint.source.tree import search

_COLLATE, _SAMPLERS = (
    Parameter(7, "collate_fn"),
    (Parameter(3, "sampler"), Parameter(4, "batch_sampler")),
)
_FIXED_WIDTH = re.compile(r"""["']max_length["']|pad_to_max_length""")
_WITH_CODE = (Function, Bound, Native, Instance)
_PADDING, _MULTIPLE, _TENSORS = "padding", "pad_to_multiple_of", "return_tensors"


@follows(Flow.PADS)
def _pads(m: Machine, call: Invocation, result: Value) -> Variations:
    """On the host, padding by any other changing amount is how a shape is made fixed."""
    amounts = within(call.get(Parameter(1, "pad")) or NONE)
    if all(integer(one) is not None for one in amounts):
        return variations(SHAPES, call.subject)
    longest = variations((Cause.LONGEST,), *amounts)
    return changes.shaped_by(m, call.node, longest, changes.advice_on(m, Flow.PADS_TO_LONGEST))


def _to_longest(m: Machine, call: Invocation) -> Variations:
    longest = (Variation(Cause.LONGEST, m.place(call.node)),)
    return changes.shaped_by(m, call.node, longest, changes.advice_on(m, Flow.PADS_TO_LONGEST))


@follows(Flow.PADS_TO_LONGEST)
def _pads_to_longest(m: Machine, call: Invocation, result: Value) -> Variations:
    rows = call.subject
    if isinstance(rows, Sequence) and m.iterations and rows.made_at <= m.iterations[0].loop.at:
        return ()  # the same rows in every step
    return _to_longest(m, call)


def _has_fixed_width(keywords: dict[str, Value]) -> bool:
    padding = keywords.get(_PADDING)
    is_longest = padding is None or constant(padding) in (True, False, "longest", "do_not_pad")
    return not is_longest or any(
        keywords.get(name, NONE) is not NONE for name in (_MULTIPLE, "pad_to_max_length", "**")
    )


@follows(Flow.COLLATES_TO_LONGEST)
def _collates(m: Machine, call: Invocation, result: Value) -> Variations:
    is_padded_before = search(m.site(call.node).file, _FIXED_WIDTH)
    return (
        ()
        if is_padded_before or _has_fixed_width(call.arguments.keywords)
        else _to_longest(m, call)
    )


def of_tokenizer(
    m: Machine, callee: Unknown, arguments: Arguments, node: cst.CSTNode
) -> Variations:
    """Hugging Face's are known by their keywords. Each text has its own length."""
    keywords = arguments.keywords
    if _TENSORS not in keywords or _has_fixed_width(keywords):
        return ()
    names = (callee.name, getattr(callee.owner, "name", ""))
    if _PADDING not in keywords and not guesses.is_tokenizer(m, *names):
        return ()
    texts = [part for value in arguments for part in (value, *within(value))]
    longest = changes.as_cause(Cause.LONGEST, variations((Cause.ITEM,), *texts), m.place(node))
    return changes.shaped_by(m, node, longest, changes.advice_on(m, Flow.COLLATES_TO_LONGEST))


@follows(Flow.SHARDS)
def _shards(m: Machine, call: Invocation, result: Value) -> Variations:
    return ranks.shard(m, call.node) + _wraps_loader(m, call, result)


@follows(Flow.WRAPS_LOADER)
def _wraps_loader(m: Machine, call: Invocation, result: Value) -> Variations:
    if isinstance(call.subject, Sequence):
        return changes.of_rows(call.subject)
    return variations((Cause.SHAPE, Cause.SHARD), call.subject)


@follows(Flow.LOADS)
def _loads(m: Machine, call: Invocation, result: Value) -> Variations:
    sources = (call.get(one) or NONE for one in (call.api.subject, *_SAMPLERS))
    collate = call.get(_COLLATE) or NONE
    batch = _collated(m, call, collate) if isinstance(collate, _WITH_CODE) else collate
    # What grows with the number of rows is the batch's size, which is fixed.
    shapes = [
        shape
        for shape in variations((Cause.SHAPE,), *within(batch))
        if any(
            one.cause in (Cause.LONGEST, Cause.DRAW) and not one.is_bounded for one in shape.behind
        )
    ]
    return (*variations((Cause.SHARD,), *sources), *shapes)


def _collated(m: Machine, call: Invocation, collate: Value) -> Value:
    """It runs in a worker, so only its result counts, and fixes take it to be out of sight."""
    rows = Unknown(varies=(Variation(Cause.ITEM, m.place(call.node)),))
    with m.facts.history.unrecorded(), m.at_import_time(Frame(m.frame.scope, m.frame.statement)):
        return m.call(collate, Arguments([rows]), call.node)
