"""Reading a fitted network or search. The displays need the ``plot`` extra."""

from ._collective_weights import CollectiveWeightsDisplay
from ._column_effect import ColumnEffectDisplay
from ._contributions import ContributionsDisplay
from ._explain import explain
from ._filters import FiltersDisplay
from ._hinton import HintonDisplay
from ._information import input_information
from ._layer_displays import InputInformationDisplay, ResponseSparsityDisplay
from ._search_heatmap import SearchHeatmapDisplay
from ._sparsity_front import SparsityFrontDisplay
from ._units import UnitsDisplay, describe_units

__all__ = [
    "CollectiveWeightsDisplay",
    "ColumnEffectDisplay",
    "ContributionsDisplay",
    "FiltersDisplay",
    "HintonDisplay",
    "InputInformationDisplay",
    "ResponseSparsityDisplay",
    "SearchHeatmapDisplay",
    "SparsityFrontDisplay",
    "UnitsDisplay",
    "describe_units",
    "explain",
    "input_information",
]
