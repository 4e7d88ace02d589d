import pytest
import yaml

from lacuna_builders.recipe import built_in_recipes, load_recipe
from lacuna_eval import LacunaError


def test_the_built_in_recipes_load():
    names = [load_recipe(name).name for name in built_in_recipes()]
    assert names == [
        "nano",
        "nano-1",
        "nano-2",
        "olmo-1b",
        "olmo-7b",
        "smol-1",
        "smol-135m",
        "tiny",
    ]


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("people.per_grup=3", "Did you mean 'people.per_group'"),
        ("peple.per_group=3", "Did you mean 'people.per_group'"),
        ("per_group=3", "Did you mean 'people.per_group'"),
        ("Seed=3", "Did you mean 'seed'"),
        ("seed", "not KEY=VALUE"),
        ("seed=many", "'seed' is 'many'"),
        ("people.per_group=0", "'people.per_group' is 0"),
        ("people.forget_groups=[0, 9]", "forget_groups must list"),
        ("certificate.world_facts=200", "need model.pretrained"),
        ("neutral.held=4", "Raise neutral.texts"),
        ("model.pretrained=a/b", "exactly one"),
    ],
)
def test_a_bad_key_or_value_is_explained(override, message):
    with pytest.raises(LacunaError, match=message):
        load_recipe("nano", [override])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_recipe_saved_on_windows_reads_the_same(tmp_path, encoding):
    nano = load_recipe("nano", ["base.learning_rate=1e-3"])
    path = tmp_path / "mine.yaml"
    path.write_text(yaml.safe_dump(nano.model_dump()), encoding, newline="\r\n")
    assert load_recipe(str(path)) == nano


def test_a_repeated_key_is_an_error(tmp_path):
    (tmp_path / "mine.yaml").write_text("seed: 1\nseed: 2\n")
    with pytest.raises(LacunaError, match="'seed' stands twice"):
        load_recipe(str(tmp_path / "mine.yaml"))
