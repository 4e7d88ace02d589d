import pytest

from lacuna_eval import LacunaError
from lacuna_eval.io.hub import model_folder, source_of

BIN = {"config.json": b"{}", "pytorch_model.bin": b"old", "training_args.bin": b"unwanted"}


@pytest.mark.parametrize(
    ("name", "more", "weights"),
    [
        ("lab/old", {}, "pytorch_model.bin"),
        ("lab/both", {"model.safetensors": b"new"}, "model.safetensors"),
        ("elder", {}, "pytorch_model.bin"),
    ],
)
def test_a_model_is_fetched_with_one_kind_of_weights(hub, name, more, weights):
    hub.add(name, BIN | more)
    folder = model_folder(name)
    assert {each.name for each in folder.iterdir()} == {"config.json", weights}
    assert source_of(folder).repo == name and model_folder(str(source_of(folder))) == folder


def test_a_folder_goes_before_a_model_of_its_name(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(LacunaError, match="There is no model at 'elder'"):
        model_folder("elder")
    hub.add("elder", BIN)
    (tmp_path / "elder").mkdir()
    assert model_folder("elder").samefile("elder")
