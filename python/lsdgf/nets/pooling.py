"""How STD2P pools, as recipes and models state it."""

from typing import Annotated, Literal

from pydantic import Field

from lsdgf.stored import Strict

type Pool = Literal["average", "max"]
type Correspondence = Literal["regions", "pixels"]
type ViewCount = Annotated[int, Field(ge=1, le=256)]
type TimeWindow = Annotated[int, Field(ge=0, le=100_000)]

SCORES = "scores"
"""The output of an STD2P model that pooling acts on. Other models have `prob` pooled."""


class Pooling(Strict):
    """The defaults are the paper's."""

    spatial: Pool = "average"
    temporal: Pool = "average"
    correspondence: Correspondence = "regions"
    views: ViewCount = 11
    """How many views are pooled at test, the target among them."""
    time_window: TimeWindow = 50
    """How many frames of a prepared sequence a view may lie from the target."""


def pooling_param(pool: Pool) -> dict[str, int]:
    """By number, which NetSpec and protobuf both take."""
    return {"pool": ("max", "average").index(pool)}
