"""The page's bars and timelines, as HTML. They need no script."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from html import escape

from xlalint.report.terminal import count
from xlalint.verify.assess.case import Excerpt
from xlalint.verify.assess.figures import Spread, duration
from xlalint.verify.probes.protocol import TimerSample

_Block = tuple[str, float, float]  # its kind, and when it begins and ends
_KINDS = {
    "host": "host",
    "wait": "launch and wait",
    "compile": "compiling",
    "device": "device",
    "earlier": "earlier work on the device",
}
_MAX_BLOCKS = 200


def bars(figures: Sequence[tuple[str, Spread]]) -> str:
    """A bar is the median, and the line across it runs from the least to the most."""
    scale = max(min(spread.most, spread.median * 1.5) for _, spread in figures)
    rows = []
    for index, (label, spread) in enumerate(figures):
        blocks = [("device" if 0 < index == len(figures) - 1 else "host", 0.0, spread.median)]
        note = "one sample"
        if spread.samples > 1:
            blocks.append(("range", spread.least, spread.most))
            note = f"{duration(spread.least)} to {duration(spread.most)}, {spread.samples} samples"
        figure = f'<b>{duration(spread.median)}</b> <span class="muted">{note}</span>'
        rows.append(_row(label, blocks, scale, figure))
    return f'<div class="chart">{"".join(rows)}</div>'


def timeline(excerpts: Sequence[Excerpt]) -> str:
    """All the excerpts share one scale."""
    tracks = [(excerpt, list(_host(excerpt)), list(_device(excerpt))) for excerpt in excerpts]
    scale = max(end for _, host, device in tracks for _, _, end in host + device)
    rows = []
    for excerpt, host, device in tracks:
        took = duration(sum(sample.seconds for sample in excerpt.samples))
        several = (
            f"{count(len(excerpt.samples), excerpt.label)}, " if excerpt.label == "step" else ""
        )
        own = sum(kind == "device" for kind, _, _ in device)
        ran = count(own, "execution") if own else "nothing launched"
        rows.append(_row(f"{excerpt.title}: host", host, scale, several + took))
        rows.append(_row(f"{excerpt.title}: device", device, scale, ran))
    used = {kind for _, host, device in tracks for kind, _, _ in host + device}
    legend = "".join(f'<span class="{k}"></span>{name}' for k, name in _KINDS.items() if k in used)
    return f'<div class="chart">{"".join(rows)}</div><div class="legend">{legend}</div>'


def _host(excerpt: Excerpt) -> Iterator[_Block]:
    origin, end = excerpt.samples[0].began, excerpt.samples[-1].ended
    for sample in excerpt.samples:
        waiting = sample.correction_seconds if isinstance(sample, TimerSample) else 0.0
        yield "host", sample.began - origin, sample.ended - waiting - origin
        if waiting:
            yield "wait", sample.ended - waiting - origin, sample.ended - origin
    for compilation in excerpt.recording.compilations(excerpt.samples[0].rank):
        if origin < compilation.finished <= end:
            yield "compile", max(compilation.began - origin, 0.0), compilation.finished - origin


def _device(excerpt: Excerpt) -> Iterator[_Block]:
    origin, end = excerpt.samples[0].began, excerpt.samples[-1].ended
    first = excerpt.samples[0]
    # A launch returns a moment before its graph is queued.
    wanted = sum(sample.launched for sample in excerpt.samples)
    free_at = 0.0
    for graph in excerpt.recording.executions(first.rank):
        began, free_at = max(graph.queued, free_at), graph.finished  # it runs them in order
        if graph.queued >= origin:
            if wanted <= 0:
                return
            wanted -= 1
            yield "device", began - origin, graph.finished - origin
        elif graph.finished > origin and began < end:
            yield "earlier", max(began - origin, 0.0), min(graph.finished, end) - origin


def _row(label: str, blocks: Sequence[_Block], scale: float, figure: str) -> str:
    def share(seconds: float) -> float:
        return min(100 * seconds / scale, 100.0) if scale else 0.0

    drawn = "".join(
        f'<span class="{kind}" title="{duration(end - start)}" '
        f'style="left:{share(start):.2f}%;width:{share(end) - share(start):.2f}%"></span>'
        for kind, start, end in blocks[:_MAX_BLOCKS]
    )
    return f'<div>{escape(label)}</div><div class="track">{drawn}</div><div>{figure}</div>'
