"""The licence and credit of the tasks that have a class. Declared tasks state their own.

They are apart from the classes so that `harness list tasks` need not import those.
"""

from typing import NamedTuple


class Credit(NamedTuple):
    licence: str
    credit: str


_GERMEVAL = "Rehbein, Petersen-Frey, Brunner, Ruppenhofer, Biemann and Ponzetto 2023"
_FREDSUM = "FREDSum: Rennard, Shang, Grari, Hunter and Vazirgiannis 2023"

GERMEVAL = Credit(licence="CC-BY-SA-4.0", credit=f"GermEval 2023: {_GERMEVAL}")
FREDSUM = Credit(licence="CC-BY-SA-4.0", credit=_FREDSUM)
FREDSUM_QUESTIONS = Credit(licence="CC-BY-SA-4.0", credit=f"{_FREDSUM}; model-written questions")
DIALOGUE = Credit(licence="MIT", credit="Model-written openings, which are part of this project")
PERPLEXITY = Credit(
    licence="CC-BY-SA-4.0",
    credit="NTREX: Federmann, Kocmi and Xin 2022; UD French ParisStories and Rhapsodie: Gerdes, "
    f"Kahane et al.; {GERMEVAL.credit}; {_FREDSUM}",
)
AFFECTIVE_GENERATION = Credit(
    licence="CC-BY-4.0",
    credit="Model-written topics, with judges fitted on GoEmotions (Demszky et al. 2020) "
    "and XED (Öhman, Pàmies, Kajava and Tiedemann 2020)",
)
PROFILING = Credit(licence="CC-BY-4.0", credit="CaSiNo: Chawla et al. 2021")
