"""The parts of each split, with their transcripts, summaries and communities."""

import html
import re
from pathlib import Path

from harness import Example, UserError
from harness.data import GitHubFiles, files_by_stem, read_json, read_text
from harness_tasks.benchmarks.fredsum import transcript
from harness_tasks.benchmarks.fredsum.transcript import Sentence

SAMPLE = Path(__file__).parent / "sample"
FREDSUM = GitHubFiles(
    folder="fredsum",
    github="linagora-labs/FREDSum",
    commit="7ccfaa7247538b2ec083e2a49676ef5bcaa41ca8",
    patterns=(
        "FREDSum_test.json",
        "transcript/*.txt",
        "summary_abstractive/[123]/*.txt",
        "community/[13]/*.json",
    ),
    digest="b1017021e0c60f3bc1899d3e91dcb17cb0dfc3b9bcee5cf83a6f645774313eff",
)


class Debates:
    """The parts of debates in one split, or in a user's folder that has FREDSum's layout."""

    def __init__(self, split: str, own_folder: Path | None = None) -> None:
        self.folder = own_folder or (SAMPLE if split == "sample" else FREDSUM.path())
        self._transcripts = files_by_stem(self.folder / "transcript", ".txt")
        self.parts = list(self._transcripts)
        if own_folder is None and split != "sample":
            test = {
                Path(name).stem
                for name in read_json(self.folder / "FREDSum_test.json")["FREDSum_test"]
            }
            self.parts = [part for part in self.parts if (part in test) == (split == "test")]

    def transcript(self, part: str) -> tuple[Sentence, ...]:
        if not (sentences := transcript.parse(read_text(self._transcripts[part]))):
            raise UserError(f"{self._transcripts[part]} is empty.")
        return sentences

    def summaries(self) -> dict[str, list[str]]:
        """Every part's reference summaries."""
        folder = self.folder / "summary_abstractive"
        writers = [files_by_stem(path, ".txt") for path in sorted(folder.glob("[!.]*/"))]
        found = {}
        for part in self.parts:
            texts = (read_text(files[part]).strip() for files in writers if part in files)
            found[part] = list(filter(None, texts))
            if not found[part]:
                raise UserError(
                    f"There is no summary of {part}, such as {folder / '1' / part}.txt."
                )
        return found

    def communities(self, part: str) -> dict[str, list[str]]:
        """Return the transcript's sentences behind each sentence of the part's summaries."""
        found: dict[str, list[str]] = {}
        for writer in sorted(self.folder.glob("community/[!.]*/")):
            if (path := writer / f"{part}.json").is_file():
                try:
                    for entry in read_json(path):
                        # A few entries lack their summary sentence.
                        if summarised := _text(entry["abstractive"]):
                            found.setdefault(summarised, []).extend(map(_text, entry["extractive"]))
                except (AttributeError, KeyError, TypeError):
                    raise UserError(
                        f"{path} is not in the format of FREDSum's communities."
                    ) from None
        return found


def training_transcripts() -> list[Example[str, None]]:
    debates = Debates("train")
    return [
        Example(part, transcript.render_all(debates.transcript(part)), None, debate_of(part))
        for part in debates.parts
    ]


def debate_of(part: str) -> str:
    return part.partition("--")[0]


def metadata_of(part: str) -> dict[str, str]:
    return {"debate": debate_of(part), "part": part}


def _text(sentence: dict[str, str | None]) -> str:
    return re.sub(r"\s+", " ", transcript.repaired(html.unescape(sentence["text"] or ""))).strip()
