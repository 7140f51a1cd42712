"""What may follow what in a stream.

The API sends message_start, then each block as a start, deltas and a stop, then the stop reason
in message_delta, then message_stop. Gateways repeat, drop and splice these. An oddity that
leaves the reply clear is harmless. One that leaves a doubt about what the model wrote is a
fault: the trace names it, the reply does not count as finished, and none of its calls may run.
"""

# fmt: off
# For each state of a reply: what may arrive, and the state or the fault that this leads to.
# Whatever a state does not list is harmless there, and the state stays as it is.
GRAMMAR = {
    "waiting": {                      # for message_start
        "message":           "begun",
        "block":             "no_message_start",
        "call":              "no_message_start",
        "stop reason":       "no_message_start",
    },
    "begun": {                        # nothing has been said, so it may begin once more
        "block":             "writing",
        "call":              "calling",
        "stop reason":       "ended",
    },
    "writing": {                      # it has blocks, but none is a call
        "message":           "second_message",
        "call":              "calling",
        "stop reason":       "ended",
    },
    "calling": {
        "message":           "second_message",
        "same message":      "restarted",
        "used index":        "index_reused",
        "stop reason":       "ended",
    },
    "restarted": {                    # a repeated frame, or a retry that kept the id
        "message":           "second_message",
        "call":              "second_message",
        "used index":        "index_reused",
        "stop reason":       "ended",
    },
    "ended": {                        # the stop reason has come
        "message":           "second_message",
        "call":              "call_after_end",
        "input":             "call_after_end",
        "used index":        "index_reused",
        "other stop reason": "two_stop_reasons",
    },
}

# What the deltas of each type of block may carry. A type that is not listed may take any.
CARRIES = {
    "text":              {"text"},
    "thinking":          {"thinking", "signature"},
    "redacted_thinking": set(),
    "tool_use":          {"partial_json"},
    "server_tool_use":   {"partial_json"},
    "mcp_tool_use":      {"partial_json"},
}

FAULTS = {
    # Events in an order that GRAMMAR does not allow.
    "no_message_start":    "The reply has no message_start, so its beginning may be lost.",
    "second_message":      "A second reply begins inside this one, as when a gateway retries.",
    "index_reused":        "Two blocks have the same index.",
    "call_after_end":      "A call goes on after the stop reason.",
    "two_stop_reasons":    "The reply has two different stop reasons.",
    # Events that are faults in any state.
    "unreadable_event":    "An event is cut short, malformed or nested more than 200 levels deep.",
    "delta_without_block": "A delta belongs to no block that was started.",
    "delta_of_wrong_type": "A delta carries text or input that its block cannot hold.",
    "input_after_stop":    "A call's input goes on after its block was closed.",
    # Calls that cannot be told apart, or whose input is in doubt.
    "call_without_id":     "A call has no id or no name.",
    "call_id_reused":      "A call has an id that was used before in this reply.",
    "two_inputs":          "A call has one input in its start event and another in its deltas.",
    "call_restarted":      "A call starts again after some of its input has come.",
    "call_left_open":      "A call has neither input nor a stop, so its input may be lost.",
    "input_misplaced":     "One call has no input, and another has more than one.",
}
# fmt: on
