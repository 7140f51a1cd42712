"""A Jupyter Server extension, so that a saved notebook never says "model not found".

A widget lives in its kernel, and a saved output only points to it. Ours come with a still, which
Jupyter shows once the pointer is gone. Other people's widgets are left as they are.
"""

from typing import Any

WIDGET = "application/vnd.jupyter.widget-view+json"
_STILLS = ("<Picture: ", "<Html: ")  # how the plain text of a view begins


def drop_widgets(model: dict[str, Any], **_: object) -> None:
    """A pre-save hook. It changes the file, and not the notebook that is open in the browser."""
    if model.get("type") != "notebook" or not model.get("content"):
        return
    for cell in model["content"].get("cells", []):
        for output in cell.get("outputs", []):
            data = output.get("data", {})
            if "".join(data.get("text/plain", "")).startswith(_STILLS):
                data.pop(WIDGET, None)


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    server.contents_manager.register_pre_save_hook(drop_widgets)
