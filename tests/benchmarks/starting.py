"""What it costs to start: each side is a new process, with its bytecode already compiled."""

import subprocess
import sys
from functools import partial

from measure import best, report

SDK = "import anthropic; anthropic.Anthropic(api_key='x', base_url='http://sdk.invalid')"


def python(*arguments):
    return partial(subprocess.run, [sys.executable, *arguments], check=True, capture_output=True)


if __name__ == "__main__":
    sdk, connect, usage = best(
        python("-c", SDK),
        python("-c", "import msglab; msglab.connect()"),
        python("-m", "msglab", "--help"),
    )
    report("import and connect, against the SDK's own client", connect, sdk)
    report("msglab --help, against the same", usage, sdk)
