"""Measures the knowledge base: recall at 5, index and search times, and a cold search against ChromaDB.

Usage: python3 benches/knowledge.py ODS [recall] [chroma] [large]

It needs Debian 12 for its documents, and downloads ChromaDB and both copies of the embedding model once.
"""

import itertools
import json
import os
import random
import re
import shutil
import subprocess
import sys
import textwrap
import time
import urllib.request
from pathlib import Path
from typing import Any

import knowledge_corpus
import peers
from timing import Case, measure, scratch_home, verdict

# It calls methods that tokenizers 1.0 no longer has.
CHROMADB = ["chromadb==1.5.9", "tokenizers==0.22.1"]
ONNX_COPY = "https://huggingface.co/Xenova/all-MiniLM-L6-v2/resolve/751bff37182d3f1213fa05d7196b954e230abad9"
ONNX_FILES = "onnx/model.onnx config.json special_tokens_map.json tokenizer_config.json tokenizer.json vocab.txt"
QUERY = "how do I undo my last commit"
MODES = {"hybrid": [], "keyword": ["--only", "keyword"], "vector": ["--only", "vector"]}


def ods(*args: str) -> Any:
    return json.loads(subprocess.run(["ods", "knowledge", *args], check=True, capture_output=True).stdout)


def fetch_models(binary: Path, cache: Path) -> None:
    (cache / "onnx").mkdir(exist_ok=True)
    for name in ONNX_FILES.split():
        path = cache / "onnx" / Path(name).name
        if not path.exists():
            Path(urllib.request.urlretrieve(f"{ONNX_COPY}/{name}", cache / "download")[0]).rename(path)
    (cache / "note.txt").write_text("Adding anything fetches the model.")
    home = {**os.environ, "ODS_HOME": str(cache / "ods")}
    subprocess.run([binary, "knowledge", "add", cache / "note.txt"], env=home, check=True, stdout=subprocess.DEVNULL)
    # The benchmark may go on as another user.
    subprocess.run(["chmod", "-R", "a+rX", cache], check=True)


def index(folder: Path, models: Path | None) -> None:
    """Makes a new knowledge base of `folder`, and times that and a search of it. Without `models`, keywords only."""
    home = Path(f"ods-{folder.name}").absolute()
    os.environ.update(ODS_HOME=str(home), ODS_OFFLINE="true")

    def timed_add() -> tuple[Any, float]:
        start = time.perf_counter()
        return ods("add", "--json", str(folder)), time.perf_counter() - start

    added, seconds = timed_add()
    size = sum(path.stat().st_size for path in folder.iterdir()) / added["passages"]
    print(f"\n{added['passages']} passages of {size:.0f} bytes in {added['indexed']} files\n  keywords {seconds:.2f} s")
    if models:
        shutil.copytree(models, home / "cache/embedding")
        added, seconds = timed_add()
        assert ods("list", "--json")["without_vectors"] == 0
        print(f"  {added['embedded']} vectors {seconds:.1f} s")
    stored = sum(path.stat().st_size for path in (home / "data/knowledge").rglob("*")) / 1e6
    print(f"  adding again {timed_add()[1]:.2f} s; index {stored:.1f} MB")
    cases = [search_case(mode, flags) for mode, flags in MODES.items() if models or mode == "keyword"]
    measure(cases, rounds=10)
    print("  search, whole process:", ", ".join(f"{case.name} {case.ms:.0f} ms" for case in cases))


def search_case(name: str, flags: list[str]) -> Case:
    return Case(name, [str(shutil.which("ods")), "knowledge", "search", *flags, QUERY], "commit")


def recall() -> None:
    questions = knowledge_corpus.questions()

    def is_found(question: knowledge_corpus.Question, flags: list[str]) -> bool:
        hits = ods("search", "--json", "--limit=5", *flags, "--", question.question)
        return any(question.is_answered_by(hit["path"], hit["text"]) for hit in hits)

    found = {mode: [is_found(question, flags) for question in questions] for mode, flags in MODES.items()}
    print("\nRecall at 5, on model-labelled questions")
    for kind in ["all", "paraphrase", "exact"]:
        chosen = [kind in ("all", question.kind) for question in questions]
        counts = {mode: sum(itertools.compress(hits, chosen)) for mode, hits in found.items()}
        shares = ", ".join(f"{mode} {count} ({count / sum(chosen):.1%})" for mode, count in counts.items())
        print(f"  {kind}, of {sum(chosen)}: {shares}")
    for mode in ["keyword", "vector"]:
        pairs = list(zip(found["hybrid"], found[mode], strict=True))
        won, lost = pairs.count((True, False)), pairs.count((False, True))
        print(f"  against {mode}, hybrid gains {won} and loses {lost}: {verdict(won > lost)}")


def against_chroma(documents: Path, python: Path, script: Path) -> None:
    """Its passages are the same text, cut to the same number of pieces."""
    text = " ".join(path.read_text() for path in sorted(documents.iterdir()))
    pieces = textwrap.wrap(text, len(text) // ods("list", "--json")["passages"])
    Path("pieces").mkdir()
    for nth, piece in enumerate(pieces):
        Path(f"pieces/{nth}").write_text(piece)
    indexing = Case("ChromaDB", [str(python), str(script), "add", "pieces"]).run()
    ours, theirs = search_case("ods", []), Case("ChromaDB", [str(python), str(script), "search", QUERY], "commit")
    measure([ours, theirs], rounds=10)
    ratio = theirs.ms / ours.ms
    print(f"\nChromaDB indexes {len(pieces)} passages in {indexing:.1f} s")
    print(f"  cold search: ods {ours.ms:.0f} ms, ChromaDB {theirs.ms:.0f} ms, {ratio:.1f}x: {verdict(ratio >= 5)}")


def short_passages(documents: Path) -> Path:
    """100,000 distinct passages of two words: at full size, embedding them takes over an hour on two cores."""
    words = sorted({word for path in documents.iterdir() for word in re.findall(r"\b[a-z]{4,6}\b", path.read_text())})
    numbers = random.Random(1).sample(range(len(words) ** 2), 100_000)
    lines = [f"# {words[number // len(words)]} {words[number % len(words)]}\n" for number in numbers]
    folder = Path("short").absolute()
    folder.mkdir()
    for nth in range(1000):
        (folder / f"{nth}.md").write_text("".join(lines[nth::1000]))
    return folder


def copies(documents: Path) -> Path:
    """About 100,000 passages of full size."""
    folder = Path("copies").absolute()
    folder.mkdir()
    for nth, path in itertools.product(range(100), documents.iterdir()):
        shutil.copy(path, folder / f"{nth}-{path.name}")
    return folder


def main() -> None:
    binary, parts = Path(sys.argv[1]).absolute(), sys.argv[2:] or ["recall", "chroma", "large"]
    cache = peers.cache() / "knowledge"
    documents = knowledge_corpus.documents(cache)
    python = peers.python_environment("chromadb", CHROMADB) / "bin/python"
    script = Path(shutil.copy(Path(__file__).with_name("knowledge_chroma.py"), cache))
    fetch_models(binary, cache)
    with scratch_home(binary) as home:
        if "recall" in parts or "chroma" in parts:
            index(documents, cache / "ods/cache/embedding")
        if "recall" in parts:
            recall()
        if "chroma" in parts:
            # With the files in place, it downloads nothing.
            shutil.copytree(cache / "onnx", home / ".cache/chroma/onnx_models/all-MiniLM-L6-v2/onnx")
            os.environ.update(ANONYMIZED_TELEMETRY="False")
            against_chroma(documents, python, script)
        if "large" in parts:
            index(copies(documents), None)
            index(short_passages(documents), cache / "ods/cache/embedding")


if __name__ == "__main__":
    main()
