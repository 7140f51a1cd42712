from msglab import views
from msglab.views.saving import WIDGET, drop_widgets


def test_a_saved_view_is_its_still_and_other_widgets_are_left_alone():
    ours, metadata = views.cache_explorer()._repr_mimebundle_()
    theirs = {WIDGET: {"model_id": "abc"}, "text/plain": "IntSlider(value=0)"}
    assert WIDGET in ours
    outputs = [{"data": ours}, {"data": theirs}, {"text": "printed"}]
    drop_widgets({"type": "notebook", "content": {"cells": [{"outputs": outputs}, {}]}}, path="a")
    assert ours.keys() == {"image/png", "text/plain"} and WIDGET in theirs
    assert "run this cell" in metadata["image/png"]["alt"]
