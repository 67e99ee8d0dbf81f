"""The documents that the knowledge benchmark searches, and the model-labelled questions about them.

A question's label is a file and words that stand in the answer, with alternatives after semicolons.
"""

import csv
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

# From Debian 12, by the folder that holds the pages as text.
PACKAGES = {"git-doc": "usr/share/doc/git-doc", "debian-policy": "usr/share/doc/debian-policy/policy.html/_sources"}


def flat(text: str) -> str:
    return " ".join(text.lower().split())


@dataclass
class Question:
    kind: str
    file: str
    answer: str
    question: str

    def is_answered_by(self, path: str, text: str) -> bool:
        return page(Path(path)) == self.file and any(flat(words) in flat(text) for words in self.answer.split(";"))


def page(path: Path) -> str:
    return path.name.partition(".")[0]


def questions() -> list[Question]:
    with open(Path(__file__).with_name("knowledge_questions.tsv")) as file:
        return [Question(**row) for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)]


def documents(cache: Path) -> Path:
    """A folder of the pages that the questions are about. It fails if a label is not in its page."""
    folder, asked = cache / "documents", questions()
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    for package, pages in PACKAGES.items():
        if not (cache / pages).exists():
            subprocess.run(["apt-get", "download", "--quiet", package], cwd=cache, check=True)
            subprocess.run(["dpkg", "--extract", next(cache.glob(f"{package}_*.deb")), cache], check=True)
        for path in (cache / pages).glob("*.txt"):
            if any(question.file == page(path) for question in asked):
                shutil.copy(path, folder)
    texts = {str(path): path.read_text() for path in folder.iterdir()}
    lost = [question for question in asked if not any(question.is_answered_by(*text) for text in texts.items())]
    if lost:
        sys.exit("\n".join(["These labels are not in this version of the documents:", *map(str, lost)]))
    return folder
