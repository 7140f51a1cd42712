"""Tables over many traces."""
