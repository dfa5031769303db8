"""How much of the truth a model made, by the origins that `annotate` recorded."""

import numpy as np

from lidartools.core.content import Content
from lidartools.core.origins import BY_MODEL, LABEL_ORIGIN
from lidartools.core.tally import FrameTally, one_count

MODEL_LABELLED = "model_labelled"


def count_model_labels(content: Content) -> FrameTally:
    count = 0
    for block in content.blocks({"label", LABEL_ORIGIN.name}):
        count += int(np.isin(block[LABEL_ORIGIN.name][block["label"] > 0], BY_MODEL).sum())
    return FrameTally(counts={MODEL_LABELLED: one_count(count)})
