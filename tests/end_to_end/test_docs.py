"""The samples in the docs work as they are written.

Those that the released docs also have are run in tests/released, and not again here.
"""

import re
import tomllib

import pytest

from harness_plugins.scaffold.command import new_plugin
from support import REPOSITORY, samples
from support.samples import released_samples, samples_of, texts_in

EXAMPLES = REPOSITORY / "docs/examples"
PAGES = sorted([*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/**/*.md")])
ON_PAGE = {page.relative_to(REPOSITORY).as_posix(): samples_of(page) for page in PAGES}
SAMPLES = [sample for on_page in ON_PAGE.values() for sample in on_page]
RELEASED = {sample for on_page in released_samples().values() for sample in on_page}


def to_run(page):
    """Its scripts and commands up to the last that is new, since they build on each other."""
    found = [
        sample
        for sample in ON_PAGE[page]
        if sample.is_runnable
        or (sample.language == "python" and not samples.plugin_file_for(sample.text))
    ]
    while found and found[-1] in RELEASED:
        found.pop()
    return found


def test_the_readmes_first_command():
    samples.check_first_run(next(sample for sample in ON_PAGE["README.md"] if sample.commands))


def test_ci_runs_the_readmes_test_command():
    [command] = [text for text in texts_in(ON_PAGE["README.md"], "sh") if "bin/tox" in text]
    assert command in (REPOSITORY / ".ci/run").read_text("utf-8")


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in ON_PAGE if to_run(page)])
def test_the_scripts_and_commands_of_a_page(page, stand_ins, tiny_bertscore, data):
    samples.run_page(to_run(page), EXAMPLES, tiny_bertscore)


def test_every_command_has_arguments_that_the_harness_takes():
    commands = [command for sample in SAMPLES for command in sample.commands]
    for command in commands:
        samples.check_arguments(*command)
    assert len(commands) > 40


def test_the_sql_samples_find_rows(toys):
    found = samples.query(*texts_in(SAMPLES, "sql"))
    assert found
    assert all(found)


@pytest.mark.slow
def test_the_walk_through_a_plugin():
    new_plugin("capitals")
    samples.check_plugin_walk(filter(samples.plugin_file_for, texts_in(SAMPLES, "python")))


def test_the_toml_samples_are_valid_and_the_catalogues_load():
    catalogues = [
        text
        for text in texts_in(SAMPLES, "toml")
        if all(isinstance(one, dict) and "source" in one for one in tomllib.loads(text).values())
    ]
    assert catalogues
    for text in catalogues:
        samples.check_catalogue(text)


@pytest.mark.parametrize("file", sorted(EXAMPLES.rglob("*.toml")), ids=lambda file: file.name)
def test_an_example_file_is_shown_as_it_is(file):
    assert file.read_text("utf-8") in texts_in(SAMPLES, "toml")


def test_every_link_leads_to_a_file_and_a_heading():
    results = [REPOSITORY / "results/README.md", *REPOSITORY.glob("results/reference/*.md")]
    for page in [*PAGES, *results]:
        for path, anchor in re.findall(r"]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            if anchor:
                headings = re.findall("^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
                slugs = [re.sub(r"[^\w -]", "", one).lower().replace(" ", "-") for one in headings]
                assert anchor in slugs, (page.name, path, anchor)
