"""Reading streams: the JSON scanner, the verdict on tool input, traces and their recording."""
