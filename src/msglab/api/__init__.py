"""What the API demands of a request: models, rules and the cache prefix. No network, no clock."""
