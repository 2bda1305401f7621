"""A sweep's output folder, which may hold the baseline that the sweep is compared with."""

import re
from dataclasses import replace
from pathlib import Path

from cgra_map.files import check_folder, is_among
from cgra_map.folder import OutputFolder, content_of

_RECORD = ".cgra-sweep"
_RESULTS, _BESIDE_BASELINE, _PLOT = "results.csv", "results-new.csv", "pareto.svg"
_POINTS = "points"
_OPENINGS = {
    _RESULTS: rb"kernel,arch,ii,lower_bound,unroll,operations,cycles,utilisation,verdict,seconds,cost,",
    _PLOT: rb"<\?xml.*Matplotlib.*Pareto front",
}


def _recognised(folder: Path) -> list[Path]:
    """Version 0.1.0 wrote no record. Its results lie beside their saved points, and begin as ours do."""
    if not any((folder / _POINTS).glob("*.json")):
        return []
    return [folder / name for name, opening in _OPENINGS.items() if re.match(opening, content_of(folder / name), re.S)]


class SweepFolder:
    def __init__(self, path: Path, inputs: list[Path], baseline: Path | None, may_plot: bool) -> None:
        """Refuses now if the results could not be written."""
        self.points = path / _POINTS
        self._holds_baseline = baseline is not None and is_among(path / _RESULTS, [baseline])
        self._replacing_baseline = OutputFolder(path, _RECORD, _recognised, inputs)
        self._folder = replace(self._replacing_baseline, inputs=[*inputs, baseline] if baseline else inputs)
        names = {_BESIDE_BASELINE if self._holds_baseline else _RESULTS}
        if may_plot:
            names.add(_PLOT)
        self._folder.check(lambda name: name in names)
        check_folder(self.points)
        if path.exists():
            self._folder.record_now()

    def write(self, results: str, plot: str | None, supersedes_baseline: bool) -> list[str]:
        """Returns the files' names. A baseline that is superseded is replaced, unless the user has edited it."""
        folder, name = self._folder, _RESULTS
        if self._holds_baseline:
            if supersedes_baseline and folder.path / _RESULTS in folder.unchanged():
                folder = self._replacing_baseline
            else:
                name = _BESIDE_BASELINE
        files = {name: results, _PLOT: plot} if plot else {name: results}
        folder.replace(files)
        return list(files)
