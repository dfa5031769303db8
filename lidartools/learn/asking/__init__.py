"""Choosing points to ask a person about, and labelling all the others from the answers.

`spots` says what is known of a point, and `pool` reads that for a bounded sample of them. The
`Learner` is taught by those that were answered. `choice` finds where more answers would teach it
most, and `labeller` applies it to whole frames.
"""
