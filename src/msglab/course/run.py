"""`msglab run` and `msglab build`: lessons executed side by side."""

import os
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import NamedTuple

from .. import client, settings
from . import editions
from .course import current
from .editions import Notebook
from .kernel import execute

WORKERS = min(os.cpu_count() or 1, 8)


class Job(NamedTuple):
    name: str
    notebook: Notebook
    folder: Path | None = None  # where it runs; a lesson gets an empty one


def run(names: list[str], html: Path | None) -> bool:
    """Run notebook files or lessons, all the lessons by default. No notebook file is changed."""
    jobs = [_job(name) for name in names or editions.lessons()]
    if html and len({job.name for job in jobs}) < len(jobs):
        raise ValueError("Two of the notebooks have the same name, so they cannot share a site.")
    print(client.describe(client.connect()), flush=True)  # a missing key stops us here, once
    backend = settings.backend()
    added = settings.for_live_client() if backend == "live" else {}
    passed = _run_all(jobs, added | {"MSGLAB_BACKEND": backend, "MSGLAB_MODEL": settings.model()})
    if html and passed:
        from .site import write_site  # nbconvert is slow to import

        write_site({job.name: job.notebook for job in jobs}, html)
        print(f"Wrote {html / 'index.html'}")
    elif html:
        print("The site was not written.")
    return passed


def build(names: list[str]) -> bool:
    """Make the learner's edition. It is always simulated, so that every build is the same."""
    jobs = [
        Job(lesson, editions.blank(lesson))
        for lesson in [lesson.name for lesson in current().select(names)]
    ]
    if not _run_all(jobs, {"MSGLAB_BACKEND": "simulator", "MSGLAB_MODEL": ""}):
        return False
    for job in jobs:
        (current().folder / f"{job.name}.ipynb").write_bytes(editions.as_bytes(job.notebook))
    return True


def _job(name: str) -> Job:
    if (path := Path(name)).is_file():
        return Job(path.stem, editions.read_notebook(path), path.resolve().parent)
    lesson = editions.find_lesson(name)
    return Job(lesson, editions.stored(lesson))


def _run_all(jobs: list[Job], variables: Mapping[str, str]) -> bool:
    def one(job: Job) -> tuple[str, str | None, float]:
        start = time.perf_counter()
        failure = execute(job.notebook, {**os.environ, **variables}, job.folder)
        editions.without_kernel(job.notebook)
        return job.name, failure, time.perf_counter() - start

    failed = []
    pool = ThreadPoolExecutor(WORKERS)
    try:
        for done, future in enumerate(as_completed([pool.submit(one, job) for job in jobs]), 1):
            name, failure, seconds = future.result()
            verdict = f"FAILED at {failure}" if failure else f"ok ({seconds:.1f} s)"
            print(f"[{done}/{len(jobs)}] {name}: {verdict}", flush=True)
            failed += [name] if failure else []
    finally:
        pool.shutdown(cancel_futures=True)
    print(f"Failed: {', '.join(sorted(failed))}" if failed else f"All {len(jobs)} ran.")
    return not failed
