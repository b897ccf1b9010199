"""Keep a replay from changing the user's files, or else say what it may change and has changed."""

from __future__ import annotations

import os
import sys
import tempfile
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from xlalint.report.terminal import count
from xlalint.source.paths import display_path
from xlalint.verify.assess.recording import Ending, Recording
from xlalint.verify.errors import CannotVerify
from xlalint.verify.run.changes import FileStamps
from xlalint.verify.run.progress import Progress
from xlalint.verify.run.reaper.messages import OverlayOutcome, OverlayRequest
from xlalint.verify.run.reaper.ownership import shared_paths
from xlalint.verify.run.replay import replay
from xlalint.verify.run.scratch import ScratchFolder

_TRIAL_SECONDS = 60
_PAUSE_SECONDS = 5
_MAX_NAMED = 5
_MAX_CHANGES = 40
_AT_RISK = (
    "Checkpoints are diverted, but the program can overwrite, cut short or delete any other file "
    "that it writes, such as results, logs, plots and databases. It runs several times, is killed "
    "part-way, and in a corrected run may log values from an earlier step"
)


class Protection:
    """`notes` has all that was said of the user's files, for the report."""

    def __init__(
        self, wanted: bool, folders: Iterable[Path], scratch: ScratchFolder, progress: Progress
    ) -> None:
        self._scratch, self._progress = scratch, progress
        self._project = [*dict.fromkeys(Path(os.path.realpath(f)) for f in (Path.cwd(), *folders))]
        self._home = Path(os.path.realpath(os.path.expanduser("~")))  # noqa: PTH111 (it never raises)
        self._shared: list[str] = []
        self._before: FileStamps | None = None
        self.notes: list[str] = []
        outcome = self._try_overlay() if wanted else OverlayOutcome("--no-overlay was given")
        self.has_overlay = not outcome.refusal
        if not self.has_overlay:
            self._say(f"warning: there is no overlay to protect your files ({outcome.refusal})")
            self._progress.say(_AT_RISK)
            if wanted and sys.stderr.isatty():  # the user did not ask for this, and is watching
                self._progress.say(f"starting in {_PAUSE_SECONDS} s; press Ctrl-C to stop")
                time.sleep(_PAUSE_SECONDS)
            self._before = FileStamps([*self._project, self._home], leaving_out=scratch.folder)
            return
        self._say("the program writes to a copy-on-write overlay, so your files stay as they are")
        if outcome.read_only:
            self._say(f"no overlay fits these, so it can only read {_some(outcome.read_only)}")
        if outcome.hidden:
            self._say(f"these cannot be mounted, so it finds them empty: {_some(outcome.hidden)}")

    def prepare(self, compile_caches: Mapping[str, str]) -> Path | None:
        """The reaper's request for the next run, once the scratch folder is ready for that."""
        return self._write_request(compile_caches) if self.has_overlay else None

    def review(self, recording: Recording) -> None:
        """Raises CannotVerify if the overlay was lost, in which case nothing was run."""
        if self._before:
            self._before.add(recording.touched)
        elif refusal := self._outcome().refusal:
            raise CannotVerify(f"cannot make the overlay again ({refusal}); see --no-overlay")

    def list_changes(self) -> None:
        if self._before is None:
            return
        changes = self._before.changes()
        searched = _some([str(folder) for folder in (*self._project, self._home)])
        extent = "under" if self._before.is_whole else "near the top of"
        where = f"{extent} {searched}, and wherever Python wrote"
        if not changes:
            self._say(f"no file changed {where}")
            return
        self._say(f"{count(len(changes), 'path')} changed while the program ran ({where}):")
        lines = [f"  {kind} {display_path(Path(path))}" for kind, path in changes]
        # What was there before is never left out: that is what the user may have lost.
        old = sum(kind != "created" for kind, _ in changes)
        shown = lines[: max(_MAX_CHANGES, old)]
        for line in shown:
            self._say(line)
        if len(lines) > len(shown):
            self._say(f"  and {len(lines) - len(shown)} more created")

    def _say(self, text: str) -> None:
        self.notes.append(text)
        self._progress.say(text)

    def _try_overlay(self) -> OverlayOutcome:
        self._shared = shared_paths([*self._project, self._home, Path(tempfile.gettempdir())])
        self._scratch.clear()
        trial = replay(
            [sys.executable, "-I", "-S", "-c", ""],
            None,
            {},
            self._scratch.records,
            self._write_request({}),
            lambda _, seconds: Ending.TIME_LIMIT if seconds > _TRIAL_SECONDS else None,
        )
        outcome = self._outcome()
        if not outcome.refusal and (trial.crashed or trial.ending is not Ending.EXITED):
            said = trial.stderr.strip().splitlines()[-1:]
            return OverlayOutcome(": ".join(["Python does not start in it", *said]))
        return outcome

    def _write_request(self, compile_caches: Mapping[str, str]) -> Path:
        run = self._scratch.run
        (run / "overlay").mkdir()
        OverlayRequest(
            scratch=str(self._scratch.folder),
            changes_folder=str(run / "overlay"),
            outcome=str(run / "outcome.json"),
            assignments=str(self._scratch.assignments),
            project=[str(folder) for folder in self._project],
            home=str(self._home),
            shared=self._shared,
            compile_caches=dict(compile_caches),
        ).write(run / "overlay.json")
        return run / "overlay.json"

    def _outcome(self) -> OverlayOutcome:
        try:
            return OverlayOutcome.read(self._scratch.run / "outcome.json")
        except (OSError, ValueError):  # the run was ended first
            return OverlayOutcome()


def _some(paths: Sequence[str]) -> str:
    paths = list(dict.fromkeys(paths))
    more = f" and {len(paths) - _MAX_NAMED} more" if len(paths) > _MAX_NAMED else ""
    return ", ".join(paths[:_MAX_NAMED]) + more
