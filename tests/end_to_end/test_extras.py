import sys
import tomllib
from pathlib import Path

import pytest

from support import REPOSITORY, install_plugin, refusal, tiny

CUES = ["--task", "germeval_cues", "--split", "sample", "--model"]


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("bitsandbytes", [*CUES, "bnb4:model"], "quantized"),
        ("llama_cpp", [*CUES, "gguf:model.gguf"], "gguf"),
        ("lm_eval", ["--task", "lm-eval:task.yaml", "--model", "lexicon"], "lm-eval"),
        ("evaluate", ["--task", "t.toml", "--model", "upper:a"], "evaluate"),
    ],
)
def test_a_missing_extra_names_the_command_that_installs_it(tmp_path, module, arguments, extra):
    tiny.save(tmp_path / "model")
    Path("t.csv").write_text("q,a\n1,2\n")
    Path("t.toml").write_text('data="t.csv"\nprompt="{q}"\ntarget="a"\nmetrics="evaluate:wer"')
    Path("sitecustomize.py").write_text(f"import sys; sys.modules[{module!r}] = None")
    line = refusal("run", *arguments, **install_plugin(tmp_path, "support.plugin"))
    assert line.endswith(f"{sys.executable} -m pip install 'vernacular-harness[{extra}]'")
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    assert extra in project["optional-dependencies"]
    assert extra in project["optional-dependencies"]["all"][0]
