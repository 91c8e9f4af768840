import subprocess
import sys
from pathlib import Path

import pytest

from vegan_tf.inference.batch import segment_files
from vegan_tf.inference.outputs import Outputs


@pytest.fixture(scope="session")
def redness_model(tmp_path_factory):
    import redness  # noqa: F401

    from vegan_tf.export.light import save_graphs
    from vegan_tf.formats.model import ModelSettings
    from vegan_tf.models.base import build_generator
    from vegan_tf.models.saving import save_model

    folder = str(tmp_path_factory.mktemp("redness"))
    save_model(generator := build_generator(ModelSettings(generator="redness", binarization="threshold")), folder)
    save_graphs(generator, folder)
    return folder


@pytest.fixture(scope="session")
def segmenter(redness_model):
    from vegan_tf import Segmenter

    return Segmenter.load(redness_model)


@pytest.fixture
def run(segmenter, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*photos, to="out", using=segmenter, redo=False, **outputs):
        return segment_files(photos or ["in"], to, lambda: using, Outputs(**outputs), redo)

    return run


@pytest.fixture(scope="module")
def serve(redness_model, tmp_path_factory):
    """Starts `vegan_serve` on a free port of the loopback, and gives its address."""
    started = []

    def serve(*arguments):
        line = [Path(sys.executable).with_name("vegan_serve"), f"--model={redness_model}", "--port=0", *arguments]
        started.append(subprocess.Popen(line, stderr=subprocess.PIPE, text=True, cwd=tmp_path_factory.mktemp("cwd")))
        said = started[-1].stderr.readline()
        assert said.startswith("Serving at "), said
        serve.process = started[-1]
        return said.split()[-1]

    yield serve
    for process in started:
        process.terminate()
        assert "Traceback" not in process.communicate(timeout=30)[1]
