from lsdgf.cli import main


def test_info_shows_what_was_built(capsys, monkeypatch):
    monkeypatch.setenv("LSDGF_ENGINE", "caffe")
    assert main(["info"]) == 0
    rows = dict(line.split(":", 1) for line in capsys.readouterr().out.splitlines())
    assert "GatedFusion, Interp, LSAvePooling, LSUnpooling" in rows["Layers"]
    assert rows["Engine"].split()[0] == "caffe"
    assert {"CUDA", "GPU", "Weights cache"} <= rows.keys()


def test_an_unknown_precision_is_refused(capsys, monkeypatch):
    monkeypatch.setenv("LSDGF_PRECISION", "half")
    assert main(["info"]) == 2
    assert "LSDGF_PRECISION is 'half'" in capsys.readouterr().err


def test_info_lists_the_pretrained_weights_at_hand(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("LSDGF_PRETRAINED", str(tmp_path))
    assert "Pretrained:    none yet\n" in cli("info").out
    (tmp_path / "dinov2-base").mkdir()
    (tmp_path / "dinov2-base/model.safetensors").touch()
    assert "Pretrained:    dinov2-base\n" in cli("info").out
