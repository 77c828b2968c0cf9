"""Corpora as lists of utterances, in the parts `train`, `tune` and `test`."""
