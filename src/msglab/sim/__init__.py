"""The simulator. What a request causes is computed; what the model says is scripted."""
