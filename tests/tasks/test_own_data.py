import pytest

from harness import UserError
from harness.registry.resolve import open_tasks

OWN = {"data": "mine"}


@pytest.mark.parametrize("task", ["germeval_full", "fredsum_summary", "perplexity"])
def test_own_data_and_the_custom_split_go_together(task):
    assert open_tasks(task, None, OWN)[0].split == "custom"
    with pytest.raises(UserError, match="add --set data="):
        open_tasks(task, "custom", {})
    with pytest.raises(UserError, match="not the sample split"):
        open_tasks(task, "sample", OWN)


def test_germevals_test_set_with_its_roles_can_be_brought_along():
    assert open_tasks("germeval_full", "test", OWN)[0].split == "test"
