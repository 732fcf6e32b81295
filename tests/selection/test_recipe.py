import pytest
from pydantic import ValidationError

from labkin.errors import InvalidInput
from labkin.selection.recipe import Recipe
from labkin.tables.metadata import Metadata

NAMES = ["1000", "900.5", "800", "700", "moisture"]
METADATA = Metadata(
    [{"group": "ab"[at % 2], "serial": at, "site": "x", "run": at // 2 or None} for at in range(6)]
)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dvrl"}, "Did you mean 'dvlr'"),
        ({"params": {"solvr": "greedy"}}, "Did you mean 'solver'"),
        ({"params": {"solver": "exact"}}, "solver"),
        ({"params": {"random_state": 1}}, "Give 'seed' beside"),
        ({"method": "variance", "n_clusters": 2}, "ignores 'n_clusters'"),
        ({"method": "all", "n_features": 2}, "ignores 'n_features'"),
        ({"method": "all", "stability": 2}, "ignores 'stability'"),
        ({"method": "signal_to_noise"}, "'label'"),
        ({"n_features": 6}, "only 5 features"),
        ({"n_features": 2, "features": ["800"]}, "only 1 features"),
        ({"n_clusters": 4, "filter": {"group": "a"}}, "only 3 samples"),
        ({"filter": {"serial": {"lt": 2}}}, "the filter leaves 2"),
        ({"filter": {"grup": "a"}}, "Did you mean 'group'"),
        ({"exclude_features": ["moistur"]}, "Did you mean 'moisture'"),
        ({"features": []}, "leave no feature"),
        ({"features": {"from": 1, "to": 2}}, "from 1 to 2"),
        ({"label": "site"}, "fewer than two values"),
        ({"label": "serial"}, "must occur twice"),
        ({"batch": "plate"}, "no metadata field 'plate'"),
        ({"preprocess": [{"step": "savgol"}]}, "window of 11 but only 5"),
        ({"preprocess": [{"step": "center", "by": "run"}]}, "2 sample.s. have no 'run'"),
        (
            {"preprocess": [{"step": "center", "by": "group"}], "filter": {"group": "a"}},
            "0 reference sample.s. where 'group' is 'b'",
        ),
    ],
)
def test_a_recipe_that_cannot_work_is_refused_before_fitting(options, message):
    with pytest.raises(InvalidInput, match=message):
        Recipe(**options).check(NAMES, METADATA)


@pytest.mark.parametrize(
    "options", [{"n_feature": 3}, {"n_features": 0}, {"n_features": True}, {"seed": -1}]
)
def test_the_schema_refuses_bad_options(options):
    with pytest.raises(ValidationError):
        Recipe(**options)


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"features": {"from": 950, "to": 800}}, [1, 2]),
        ({"features": [{"to": 800}, "moisture"]}, [2, 3, 4]),
        ({"exclude_features": {"from": 900}}, [2, 3, 4]),
        ({"features": ["700", "800"], "exclude_features": ["800"]}, [3]),
    ],
)
def test_candidates_survive_the_trip_through_json(options, columns):
    recipe = Recipe.model_validate_json(Recipe(**options).model_dump_json())
    recipe.check(NAMES, METADATA)
    assert recipe.candidates(NAMES).tolist() == columns
