"""Runs parts of a run as Slurm jobs. Each has a folder of its own, since a ledger cannot be shared between machines."""

from __future__ import annotations

import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from navmcp_edge.bench.folder import RunFolder
from navmcp_edge.bench.merge import gather
from navmcp_edge.core.errors import NavmcpError
from navmcp_edge.core.settings.bench import SlurmSettings

_FOLDER, _SUBMITTED = "slurm", "slurm.json"
_POLL_S = 2.0
_MAX_POLL_S = 60.0
_MAX_TIMEOUTS = 100

Work = Callable[[Path], None]
"""Is given its folder, and skips the episodes that are finished there."""


@dataclass(frozen=True)
class _Resumable:
    work: Work
    folder: Path

    def __call__(self) -> None:
        self.work(self.folder)

    def checkpoint(self) -> Any:
        """Asked by submitit before a pre-emption or the time limit. The folder is all that there is to keep."""
        from submitit.helpers import DelayedSubmission

        return DelayedSubmission(self)


def is_submitted(run: RunFolder) -> bool:
    return bool(run.read(_SUBMITTED))


def submit(run: RunFolder, parts: Sequence[Work], settings: SlurmSettings) -> Path:
    """Gives the folder of the jobs' logs."""
    try:
        import submitit
    except ModuleNotFoundError:
        raise NavmcpError("--slurm needs submitit. Run: pip install 'navmcp-edge[slurm]'") from None
    (run.path / _FOLDER).mkdir(exist_ok=True)
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y%m%d-%H%M%S-"), dir=run.path / _FOLDER))
    try:
        executor = submitit.SlurmExecutor(folder, max_num_timeout=_MAX_TIMEOUTS)
        executor.update_parameters(
            job_name="navmcp",
            partition=settings.partition,
            account=settings.account,
            time=settings.time_min,
            cpus_per_task=settings.cpus,
            mem=f"{settings.memory_mb}M",
            gpus_per_node=settings.gpus or None,
            setup=list(settings.setup),
            stderr_to_stdout=True,
            additional_parameters={"requeue": True},
        )
        jobs = executor.submit_array([_Resumable(work, folder / f"part-{n}") for n, work in enumerate(parts, 1)])
    except RuntimeError as error:
        raise NavmcpError(f"Slurm did not take the jobs: {' '.join(str(error).split())[-300:]}") from None
    run.write(_SUBMITTED, {"folder": folder.name, "job": jobs[0].job_id.partition("_")[0]})
    return folder


def collect(run: RunFolder, report: Callable[[str], None]) -> None:
    """Wait until the jobs have left the queue, however often they go back into it, and merge what they did."""
    submitted, wait_s = run.read(_SUBMITTED), _POLL_S
    report(f"Waiting for job {submitted['job']}. Ctrl-C leaves it running, and the same command waits again.")
    while _is_queued(submitted["job"]):
        time.sleep(wait_s)
        wait_s = min(1.05 * wait_s, _MAX_POLL_S)
    gather([RunFolder(path) for path in sorted((run.path / _FOLDER / submitted["folder"]).glob("part-*"))], run)
    run.write(_SUBMITTED, {})


def _is_queued(job: str) -> bool:
    """Asks squeue, since submitit learns a job's state only where accounting is kept."""
    try:
        listed = subprocess.run(["squeue", "--noheader", "--jobs", job], capture_output=True, text=True, check=False)
    except OSError as error:
        raise NavmcpError(f"Cannot run squeue: {error.strerror}. Run this on the cluster.") from None
    # A controller that does not answer says nothing of the job.
    return "Invalid job id" not in listed.stderr if listed.returncode else bool(listed.stdout.strip())
