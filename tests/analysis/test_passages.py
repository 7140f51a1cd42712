import random

import pytest

from msglab.analysis.passages import passages_of
from msglab.api.models import DEFAULT
from msglab.api.prefix import Prefix

SIGNATURE = random.Random(0).randbytes(4000).hex()
BLOCKS = [
    {"type": "thinking", "thinking": "", "signature": SIGNATURE},
    {"type": "thinking", "thinking": "Hm.", "signature": "sim0a_5000_0b"},
    {"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}},
    {"type": "document", "source": {"type": "content", "content": "Boil it. " * 500}},
    {"type": "text", "text": "Half an emoji \ud83d, 茶. " * 500},
]


@pytest.mark.parametrize("block", BLOCKS, ids=lambda block: block["type"])
def test_a_block_weighs_its_tokens_and_not_its_characters(block):
    prefix = Prefix({"model": DEFAULT.id, "messages": [{"role": "assistant", "content": [block]}]})
    weight = passages_of(prefix.segments[-1:], DEFAULT).total()
    assert weight == pytest.approx(prefix.total, rel=0.1)
