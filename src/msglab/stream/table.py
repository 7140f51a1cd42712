"""A DataFrame for text that people and models wrote. Import it on use: pandas is slow to load."""

from typing import Any

import pandas


class Table(pandas.DataFrame):
    """A DataFrame in all but one thing: Jupyter does not typeset "$5 and $6" in it as mathematics."""

    @property
    def _constructor(self) -> type["Table"]:
        """pandas makes its results with this, so `table.head()` is a Table too."""
        return Table

    def _repr_html_(self) -> Any:
        with pandas.option_context("display.html.use_mathjax", False):
            return super()._repr_html_()  # type: ignore[misc]
