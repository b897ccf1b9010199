"""Lay out the page's bars and timelines."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from xlalint.report.terminal import count
from xlalint.verify.assess.case import Excerpt
from xlalint.verify.assess.figures import Spread, duration
from xlalint.verify.probes.protocol import TimerSample

_Interval = tuple[str, float, float]  # its kind, and when it begins and ends
_KINDS = {
    "host": "host",
    "wait": "launch and wait",
    "compile": "compiling",
    "device": "device",
    "earlier": "earlier work on the device",
}
_MAX_BLOCKS = 200


class ChartBlock(NamedTuple):
    kind: str
    title: str
    left: float  # in percent of the track
    width: float


class ChartTrack(NamedTuple):
    label: str
    blocks: Sequence[ChartBlock]
    note: str
    figure: str = ""


class Chart(NamedTuple):
    tracks: Sequence[ChartTrack]
    legend: Sequence[tuple[str, str]] = ()  # each kind of block, and its name


def bars(figures: Sequence[tuple[str, Spread]]) -> Chart:
    """A bar is the median, and the line across it runs from the least to the most."""
    scale = max(min(spread.most, spread.median * 1.5) for _, spread in figures)
    tracks = []
    for index, (label, spread) in enumerate(figures):
        blocks = [("device" if 0 < index == len(figures) - 1 else "host", 0.0, spread.median)]
        note = "one sample"
        if spread.samples > 1:
            blocks.append(("range", spread.least, spread.most))
            note = f"{duration(spread.least)} to {duration(spread.most)}, {spread.samples} samples"
        tracks.append(ChartTrack(label, _scaled(blocks, scale), note, duration(spread.median)))
    return Chart(tracks)


def timeline(excerpts: Sequence[Excerpt]) -> Chart:
    """All the excerpts share one scale."""
    timelines = [(excerpt, list(_host(excerpt)), list(_device(excerpt))) for excerpt in excerpts]
    scale = max(end for _, host, device in timelines for _, _, end in host + device)
    tracks = []
    for excerpt, host, device in timelines:
        took = duration(sum(sample.seconds for sample in excerpt.samples))
        several = (
            f"{count(len(excerpt.samples), excerpt.label)}, " if excerpt.label == "step" else ""
        )
        own = sum(kind == "device" for kind, _, _ in device)
        ran = count(own, "execution") if own else "nothing launched"
        tracks.append(ChartTrack(f"{excerpt.title}: host", _scaled(host, scale), several + took))
        tracks.append(ChartTrack(f"{excerpt.title}: device", _scaled(device, scale), ran))
    used = {kind for _, host, device in timelines for kind, _, _ in host + device}
    return Chart(tracks, [(kind, name) for kind, name in _KINDS.items() if kind in used])


def _host(excerpt: Excerpt) -> Iterator[_Interval]:
    origin, end = excerpt.samples[0].began, excerpt.samples[-1].ended
    for sample in excerpt.samples:
        waiting = sample.correction_seconds if isinstance(sample, TimerSample) else 0.0
        yield "host", sample.began - origin, sample.ended - waiting - origin
        if waiting:
            yield "wait", sample.ended - waiting - origin, sample.ended - origin
    for compilation in excerpt.recording.compilations(excerpt.samples[0].rank):
        if origin < compilation.finished <= end:
            yield "compile", max(compilation.began - origin, 0.0), compilation.finished - origin


def _device(excerpt: Excerpt) -> Iterator[_Interval]:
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


def _scaled(intervals: Sequence[_Interval], scale: float) -> list[ChartBlock]:
    def share(seconds: float) -> float:
        return min(100 * seconds / scale, 100.0) if scale else 0.0

    return [
        ChartBlock(kind, duration(end - start), share(start), share(end) - share(start))
        for kind, start, end in intervals[:_MAX_BLOCKS]
    ]
