"""Finding a model by its name."""

import importlib
from typing import cast

from lidartools.core.errors import UsageError, listed, require
from lidartools.learn.model import Model

NETWORKS = ("pointnet2", "squeezesegv2", "spg")
MODELS = ("forest", *NETWORKS)


def find_model(name: str) -> Model:
    if name not in MODELS:
        raise UsageError(f"there is no model {name!r}. The models: {listed(MODELS)}")
    if name in NETWORKS:
        require("torch", "torch", f"the model {name}")
        name = f"networks.{name}"
    return cast(Model, importlib.import_module(f"lidartools.learn.{name}"))
