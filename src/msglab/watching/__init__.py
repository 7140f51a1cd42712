"""Recording with a live chart. It joins `stream`, which calls the API, to `views`, which do not."""
