from nbformat import v4

from msglab import Trace, views
from msglab.course.editions import without_kernel
from msglab.views.saving import WIDGET, drop_widgets


def test_a_saved_view_is_its_still_and_other_widgets_are_left_alone():
    ours, metadata = views.cache_explorer()._repr_mimebundle_()
    theirs = {WIDGET: {"model_id": "abc"}, "text/plain": "IntSlider(value=0)"}
    assert WIDGET in ours
    outputs = [{"data": ours}, {"data": theirs}, {"text": "printed"}]
    drop_widgets({"type": "notebook", "content": {"cells": [{"outputs": outputs}, {}]}}, path="a")
    assert ours.keys() == {"image/png", "text/html", "text/plain"} and WIDGET in theirs
    assert "run this cell" in metadata["image/png"]["alt"]


def test_a_built_notebook_holds_each_picture_once():
    data, metadata = views.replay(Trace([], "simulated"))._repr_mimebundle_()
    assert ' alt="Characters as they arrive.' in data["text/html"]
    cell = v4.new_code_cell(outputs=[v4.new_output("display_data", data, metadata=metadata)])
    without_kernel(v4.new_notebook(cells=[cell]))
    assert cell.outputs[0].data.keys() == {"image/png", "application/javascript", "text/plain"}
