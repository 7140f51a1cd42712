"""A view that moves with no kernel: frames drawn in advance, and a script to flip through them.

The script is an output of its own type, with the still beside it. JupyterLab runs it in a
notebook that it trusts, and so does the static site. Everything else shows the still.
"""

import base64
import json
import zlib
from dataclasses import dataclass, field

from .markup import static
from .output import Bundle, Html, Picture

SCRIPT = "application/javascript"
MOST_FRAMES = 200
WAKE = "This is a still. To play it, run this cell in Jupyter."


@dataclass(repr=False)
class Player:
    still: Picture | Html
    label: str  # what the slider sets
    readouts: list[str]  # its value at each position
    frames: list[str]  # the HTML for each position
    start: int = 0
    seconds: float | None = None  # from frame to frame. With it there is Play; without, Next.
    checkbox: str = ""  # its label, if there is one
    unticked: list[str] = field(default_factory=list)  # the frames while it is not ticked
    footer: str = ""  # HTML under every frame
    css: str = ""

    def __repr__(self) -> str:
        return f"<Player: {self.still.alt}>"

    def _repr_mimebundle_(self, **_: object) -> Bundle:
        data, metadata = self.still.with_note(WAKE)._repr_mimebundle_()
        return data | {SCRIPT: self._script(), "text/plain": repr(self)}, metadata

    def _script(self) -> str:
        book = {name: value for name, value in vars(self).items() if name != "still"}
        book |= {"alt": self.still.alt, "css": static("player.css") + self.css}
        # Neighbouring frames are much alike, so they pack to a few hundred bytes each. Packed,
        # no one's text can be taken for part of the script or of the page around it.
        packed = base64.b64encode(zlib.compress(json.dumps(book).encode("ascii"), 9)).decode()
        code = static("player.js").replace("export ", "", 1)  # an output is not run as a module
        return f'{code}\nmount(element, "{packed}");\n'
