"""The words of the prompts, in each language."""

from collections.abc import Mapping
from dataclasses import dataclass

NONE = "#UNK#"


@dataclass(frozen=True)
class Wording:
    cue_instruction: str
    role_instruction: str
    sentence: str
    text: str
    cues: str
    cue: str
    roles: str
    occurrence: str
    role_names: Mapping[str, str]


WORDINGS = {
    "en": Wording(
        cue_instruction=(
            "A cue is a word, or a few words, signalling that someone says, writes or thinks "
            "something. List the cues of each German sentence. Put every cue in square brackets, "
            f"with commas between its words. Write {NONE} if there is none."
        ),
        role_instruction=(
            "Now copy the roles of one cue from the text, each on its own line: Source (who "
            "speaks or thinks), Message (what is said or thought), Addressee (to whom), Topic "
            "(about what), Medium (where it is said or written), Evidence (what it rests on) and "
            f"Particle (a separated part of the cue's verb). Write {NONE} for a missing role."
        ),
        sentence="Sentence",
        text="Text",
        cues="Cues",
        cue="Cue",
        roles="Roles",
        occurrence="occurrence",
        role_names={
            "Source": "Source",
            "Message": "Message",
            "Addr": "Addressee",
            "Topic": "Topic",
            "Medium": "Medium",
            "Evidence": "Evidence",
            "PTC": "Particle",
        },
    ),
    "de": Wording(
        cue_instruction=(
            "Ein Signal ist ein Wort oder eine Wortgruppe, die anzeigt, dass jemand etwas sagt, "
            "schreibt oder denkt. Nenne die Signale jedes Satzes. Setze jedes Signal in eckige "
            f"Klammern, mit Kommas zwischen seinen Wörtern. Schreibe {NONE}, wenn es keines gibt."
        ),
        role_instruction=(
            "Schreibe nun die Rollen eines Signals aus dem Text ab, jede in eine eigene Zeile: "
            "Quelle (wer spricht oder denkt), Inhalt (was gesagt oder gedacht wird), Adressat (an "
            "wen), Thema (worüber), Medium (wo es gesagt wird oder steht), Beleg (worauf es sich "
            f"stützt) und Partikel (ein abgetrennter Teil des Verbs). Schreibe {NONE}, wenn eine "
            "Rolle fehlt."
        ),
        sentence="Satz",
        text="Text",
        cues="Signale",
        cue="Signal",
        roles="Rollen",
        occurrence="Vorkommen",
        role_names={
            "Source": "Quelle",
            "Message": "Inhalt",
            "Addr": "Adressat",
            "Topic": "Thema",
            "Medium": "Medium",
            "Evidence": "Beleg",
            "PTC": "Partikel",
        },
    ),
}
