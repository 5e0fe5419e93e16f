import sys
import tomllib
from pathlib import Path

import pytest

from support import REPOSITORY, install_plugin, refusal, tiny
from support.task_files import write_task

CUES = ["--task", "germeval_cues", "--split", "sample", "--model"]


@pytest.mark.slow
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
    write_task([(1, 2)], extra='metrics = "evaluate:wer"', file="t.toml")
    Path("sitecustomize.py").write_text(f"import sys; sys.modules[{module!r}] = None")
    line = refusal("run", *arguments, **install_plugin(tmp_path, "support.plugin"))
    assert line.endswith(f"{sys.executable} -m pip install 'vernacular-harness[{extra}]'")
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text("utf-8"))["project"]
    assert extra in project["optional-dependencies"]
    assert extra in project["optional-dependencies"]["all"][0]
