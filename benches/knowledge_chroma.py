"""ChromaDB's side of the knowledge benchmark: `add FOLDER`, or `search QUERY`. It runs in ChromaDB's own environment."""

import importlib
import sys
from pathlib import Path

chromadb = importlib.import_module("chromadb")
client = chromadb.PersistentClient("chroma", chromadb.Settings(anonymized_telemetry=False))
if sys.argv[1] == "add":
    # Its default embedding function is all-MiniLM-L6-v2 on ONNX Runtime.
    texts = [path.read_text() for path in sorted(Path(sys.argv[2]).iterdir())]
    client.create_collection("passages").add(ids=[str(nth) for nth in range(len(texts))], documents=texts)
else:
    print(*client.get_collection("passages").query(query_texts=[sys.argv[2]], n_results=5)["documents"][0], sep="\n")
