"""Corpora as Lhotse cuts: one cut an utterance, in the parts `train`, `tune` and `test`."""
