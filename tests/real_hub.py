"""A real JupyterHub on loopback, from the example configuration.

Only what needs system accounts is replaced: one random password stands in for PAM, and each server
runs as the current user, with a home of its own in the given folder.
"""

import contextlib
import os
import secrets
import socket
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psutil

EXAMPLE = Path(__file__).parents[1] / "hub/jupyterhub_config.py"
REPLACED = """
load_subconfig({example!r})
c.JupyterHub.bind_url = "http://127.0.0.1:{ports[0]}"
c.JupyterHub.hub_bind_url = "http://127.0.0.1:{ports[1]}"
c.ConfigurableHTTPProxy.api_url = "http://127.0.0.1:{ports[2]}"

c.JupyterHub.authenticator_class = "dummy"
c.DummyAuthenticator.password = {secret!r}
c.Authenticator.allowed_users = {users!r}
c.DummyAuthenticator.allow_existing_users = True
c.JupyterHub.spawner_class = "simple"
c.SimpleLocalProcessSpawner.home_dir_template = {homes!r}
c.Spawner.args += ["--allow-root", "--LabApp.expose_app_in_browser=True"]
c.Spawner.args += ["--LabApp.extension_manager=readonly", "--LabApp.news_url=None"]
c.Spawner.args += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]

c.JupyterHub.services = [{{"name": "tests", "api_token": {secret!r}}}]
scopes = ["admin:servers", "access:servers", "read:users"]
c.JupyterHub.load_roles = [{{"name": "tests", "services": ["tests"], "scopes": scopes}}]
"""


@dataclass
class Hub:
    url: str
    secret: str  # every user's password, and the token of `api`
    api: httpx2.Client
    process: psutil.Process


@contextlib.contextmanager
def real_hub(folder, users):
    """Another with the same folder is a restart: it finds the database and the homes."""
    ports, secret = _free_ports(3), secrets.token_hex(16)
    homes = str(folder / "home/{username}")
    config = REPLACED.format(
        example=str(EXAMPLE), ports=ports, secret=secret, users=set(users), homes=homes
    )
    (folder / "config.py").write_text(config, encoding="utf-8")
    url, log = f"http://127.0.0.1:{ports[0]}", folder / "hub.log"
    command = [sys.executable, "-m", "jupyterhub", "-f", "config.py"]
    # The Hub and its proxy speak to each other directly, whatever proxy this machine has.
    environment = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    with log.open("wb") as file:
        hub = psutil.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file)
    try:
        deadline = time.monotonic() + 300
        while b"JupyterHub is now running" not in log.read_bytes():
            assert hub.poll() is None and time.monotonic() < deadline, log.read_bytes().decode()
            time.sleep(0.2)
        token = {"Authorization": f"token {secret}"}
        with httpx2.Client(base_url=url, headers=token, timeout=300, trust_env=False) as api:
            yield Hub(url, secret, api, hub)
    finally:
        _stop(hub)


def _stop(hub):
    if hub.poll() is not None:
        return
    started = hub.children(recursive=True)
    hub.terminate()
    with contextlib.suppress(psutil.TimeoutExpired, subprocess.TimeoutExpired):
        hub.wait(120)
    for process in [hub, *started]:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()


def _free_ports(count):
    with contextlib.ExitStack() as stack:
        sockets = [stack.enter_context(socket.socket()) for _ in range(count)]
        for each in sockets:
            each.bind(("127.0.0.1", 0))
        return [each.getsockname()[1] for each in sockets]
