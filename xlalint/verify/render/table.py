"""The table of verdicts, largest cost first."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from xlalint.findings import Finding, Verdict, Verification
from xlalint.report.terminal import BLUE, BOLD, GREEN, RED, YELLOW, Painter, printable
from xlalint.source.paths import display_place
from xlalint.verify.assess.figures import duration, percent, times
from xlalint.verify.plan.installation import Installation, installation_of
from xlalint.verify.plan.kinds import ProbeKind, kind_of
from xlalint.verify.probes.protocol import TIMER

HEADINGS = ("cost", "verdict", "code", "where", "as written", "corrected", "difference")
_RIGHT_ALIGNED = (0, 4, 5)
_STYLES = {
    Verdict.CONFIRMED: RED,
    Verdict.ERROR: YELLOW,
    Verdict.NOT_REACHED: BLUE,
    Verdict.REFUTED: GREEN,
}


def cost_order(finding: Finding) -> tuple[int, float]:
    assert finding.verification
    cost = finding.verification.measurements.get("cost_seconds")
    rank = list(_STYLES).index(finding.verification.verdict)
    return rank, -cost if isinstance(cost, float) else 0.0


def cells(finding: Finding) -> tuple[str, ...]:
    """One row, under HEADINGS."""
    assert finding.verification
    figures = finding.verification.measurements
    cost = figures.get("cost_seconds")
    return (
        duration(cost) if isinstance(cost, float) and cost else "-",
        finding.verification.verdict.value,
        finding.code,
        display_place(finding.span),
        _median(figures, "seen", "step", "stall"),
        _median(figures, "true", "corrected_step"),
        _difference(kind_of(finding), figures),
    )


def describe_machine(findings: Sequence[Finding]) -> str:
    """The device and the versions, which every report names."""
    versions: dict[str, str] = {}
    devices = set()
    findings = [each for each in findings if each.verification and each.verification.device]
    if not findings:
        return "no device"
    for finding in findings:
        assert finding.verification
        versions |= finding.verification.versions
        runtime = _runtime_on_cpu(finding)
        devices.add(runtime.CPU_TITLE if runtime else finding.verification.device)
    kind = versions.pop("device_kind", None)
    on_cpu = all(map(_runtime_on_cpu, findings))
    device = kind if kind and not on_cpu else " and ".join(sorted(devices))
    return f"{device} ({', '.join(f'{name} {version}' for name, version in versions.items())})"


def cpu_caveats(findings: Iterable[Finding]) -> list[str]:
    runtimes = filter(None, map(_runtime_on_cpu, findings))
    return list(dict.fromkeys(runtime.CPU_CAVEAT for runtime in runtimes))


def _runtime_on_cpu(finding: Finding) -> Installation | None:
    assert finding.verification
    runtime = installation_of(finding._runtime)
    is_on_cpu = runtime.CPU_DEVICE and finding.verification.device == runtime.CPU_DEVICE
    return runtime if is_on_cpu else None


def describe_runs(verifications: Iterable[Verification]) -> list[str]:
    runs = (
        (each.measurements.get("command"), each.measurements.get("date")) for each in verifications
    )
    return [f"Ran `{command}` at {date}" for command, date in dict.fromkeys(runs) if command]


def compile_warning(findings: Iterable[Finding]) -> list[str]:
    places = [
        display_place(finding.span)
        for finding in findings
        if finding.verification and finding.verification.measurements.get("always_compiles")
    ]
    if not places:
        return []
    where = ", ".join(dict.fromkeys(places))
    return [f"Step after step compiles at {where}. Mend that first: it hides other costs."]


def tally(verifications: Iterable[Verification]) -> str:
    counts = Counter(verification.verdict for verification in verifications)
    return ", ".join(f"{counts[verdict]} {verdict.value}" for verdict in _STYLES if counts[verdict])


def render(findings: Sequence[Finding], colour: bool) -> str:
    verified = sorted((finding for finding in findings if finding.verification), key=cost_order)
    verifications = [finding.verification for finding in verified if finding.verification]
    if not verified:
        return ""
    paint = Painter(colour)
    rows = aligned([HEADINGS, *map(cells, verified)], _RIGHT_ALIGNED)
    has_run = any(verification.device for verification in verifications)
    title = f"Verified on {describe_machine(verified)}" if has_run else "Nothing was verified"
    lines = [
        paint(f"{title}: {tally(verifications)}", BOLD),
        *map(printable, describe_runs(verifications)),
        *(paint(printable(line), BOLD) for line in compile_warning(verified)),
        "",
    ]
    for padded, verification in zip(rows, [None, *verifications], strict=True):
        if verification:
            padded[1] = paint(padded[1], _STYLES[verification.verdict])
        line = "  ".join(padded).rstrip()
        lines.append(f"  {line if verification else paint(line, BOLD)}")
    for traceback in dict.fromkeys(each.measurements.get("traceback") for each in verifications):
        if isinstance(traceback, str) and traceback:
            lines += ["", paint("The program's output ended with:", BOLD)]
            lines += [f"  {printable(line)}" for line in traceback.split("\n")]
    timed = [
        f for f in verified if f.verification and "cost_seconds" in f.verification.measurements
    ]
    for caveat in cpu_caveats(timed):
        lines += ["", caveat]
    return "\n".join(lines) + "\n"


def aligned(rows: Sequence[Sequence[str]], to_the_right: Sequence[int]) -> list[list[str]]:
    """Printable cells, each padded to the width of its column."""
    texts = [list(map(printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*texts, strict=True)]
    return [
        [
            cell.rjust(width) if column in to_the_right else cell.ljust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        for row in texts
    ]


def _median(figures: Mapping[str, object], *keys: str) -> str:
    spread = next((figures[key] for key in keys if key in figures), None)
    return duration(spread["median_seconds"]) if isinstance(spread, Mapping) else "-"


def _difference(kind: ProbeKind, figures: Mapping[str, object]) -> str:
    ratio, share, cost = figures.get("ratio"), figures.get("share"), figures.get("cost_seconds")
    if "counted_under" in figures and not cost:
        return f"counted under {str(figures['counted_under']).partition(' ')[0]}"
    if isinstance(counts := figures.get("counts"), Mapping) and "collectives" in counts:
        return f"collectives by rank: {', '.join(map(str, counts['collectives']))}"
    if host_ops := figures.get("host_ops"):
        assert isinstance(host_ops, list)
        return f"on the host: {', '.join(host_ops)}"
    if figures.get("same_graphs"):
        return "a step runs the same graphs"
    if figures.get("told_apart") is False:
        return (
            "hidden by compiling" if figures.get("always_compiles") else "too close to tell apart"
        )
    if isinstance(share, float):
        return (
            f"{'once it waits, ' if 'waited' in figures else ''}{percent(share)} is {kind.excess}"
        )
    if not isinstance(ratio, float):
        return "stall in each call" if "stall" in figures and "step" not in figures else ""
    if kind.watch.subject == TIMER:
        rest = "apart from compiling, " if "seen_compile_seconds" in figures else ""
        return rest + (f"truly {times(ratio)} times longer" if ratio > 1 else "truly shorter")
    return f"a step is {times(ratio)} times faster" if ratio > 1 else "a step is slower"
