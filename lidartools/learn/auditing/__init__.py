"""The evidence for `audit` that is learnt from the source: a model's, and its objects'."""
