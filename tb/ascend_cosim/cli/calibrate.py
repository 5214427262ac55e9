"""``ascend-cosim calibrate``: a timing file that is fitted to the user's own measurements."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ascend_models.base.errors import UsageError
from ascend_models.settings.options import Options

from . import options as o
from .status import Status

__all__ = ["calibrate"]

_FILE = "timing.toml"


def calibrate(
    file: Annotated[Path, Argument(metavar="FILE", help="A TOML file of measured times.")],
    *,
    fit: Annotated[
        list[str] | None,
        Option(metavar="KEY", help="A timing key to fit.  [default: the main latencies and rates]"),
    ] = None,
    timing: Annotated[
        str, Option(metavar="FILE", help="The timing to start from, instead of the profile device.")
    ] = "device",
    out: o.Out = None,
    timeout: o.Timeout = o.CAMPAIGN_TIMEOUT,
    jobs: o.Jobs = None,
) -> Status:
    """Fit a timing file to times that you measured on a device."""
    from ..regression.calibration import USUAL_KEYS, Calibration, check_keys
    from ..regression.local import run_locally
    from ..regression.measurements import read_measurements
    from ..results.summary import short_path
    from ..runs.single import BUILD_LOG
    from ..support.files import write_whole
    from ..support.folder import OutputFolder
    from .screen import Screen

    check_keys(fit or ())
    options = Options().changed(timing=timing).with_paths(Path.absolute)
    path = out or Path("build", "calibrate", file.stem)
    with OutputFolder(path, for_runs=False) as folder:
        with Screen() as screen:
            measurements = read_measurements(file, options, screen.progress)
            if measurements[0].request.timing.profile != "device":
                raise UsageError('a fit starts from a timing file with profile = "device"')
            folder.prepare((_FILE, BUILD_LOG), {file, Path(timing)})
            log, progress = folder.path / BUILD_LOG, screen.progress
            spread = partial(
                run_locally, jobs=jobs, timeout=timeout, build_log=log, progress=progress
            )
            calibration = Calibration(measurements, spread, progress)
            calibration.fit(fit or USUAL_KEYS)
            lines = calibration.table_lines()
        unused = [key for key in fit or () if key not in calibration.keys]
        lines += [f"No measurement depends on {key}, so it is unchanged." for key in unused]
        write_whole(folder.path / _FILE, calibration.file_text())
    Screen().show(*lines, f"Timing: {short_path(folder.path / _FILE)}")
    return Status.PASSED
