"""Questions that take many predictions: gates, acceptance tests, comparisons and `run`'s suite."""
