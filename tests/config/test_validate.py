import pytest

from samemodel.config.compose import compose
from samemodel.errors import UserError


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("experiment=[]", "experiment is empty"),
        ("q=[0,1.5]", "q must be from 0 to 1, not 1.5"),
        ("q=[-0.1]", "q must be from 0 to 1"),
        ("q=[nan]", "q must be from 0 to 1"),
        ("q=[[0,1]]", "q must be"),
        ("q=[]", "q is empty"),
        ("alpha=1", "alpha must be between 0 and 1"),
        ("alpha=[0.1,2]", "alpha must be between 0 and 1"),
        ("temperature=0", "need sampling"),
        ("n=1000000000", "n must be from 2 to"),
        ("dtype=fp32", "float32"),
        ("routing=sometimes", "unrepeated"),
        ("run=../elsewhere", "cannot name a folder"),
        ("run=cache", "cannot name a folder"),
        ("prompts.column=text", "prompts.file"),
        ("template_date=today", "template_date"),
        ("variants.nf4.quantization=nf5", "Did you mean nf4"),
    ],
)
def test_a_value_that_is_not_allowed_gets_a_short_error_that_names_it(override, message):
    with pytest.raises(UserError, match=message) as caught:
        compose([override])
    assert "\n" not in str(caught.value)
