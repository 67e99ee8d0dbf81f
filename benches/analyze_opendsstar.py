"""Puts one question to OpenDsStar, in its own environment: URL MODEL QUESTION TABLE..."""

import sys

import pandas as pd
from langchain_core.tools import StructuredTool
from langchain_litellm import ChatLiteLLM
from OpenDsStar.agents import OpenDsStarAgent

url, model, question, *names = sys.argv[1:]
tools = [
    StructuredTool.from_function(
        lambda name=name: pd.read_csv(f"{name}.csv"),
        name=f"get_{name}",
        description=f"Returns the DataFrame {name}, with the columns {list(pd.read_csv(f'{name}.csv').columns)}",
    )
    for name in names
]
chat = ChatLiteLLM(model=f"ollama_chat/{model}", api_base=url, temperature=0, model_kwargs={"num_ctx": 8192})
print("ANSWER", OpenDsStarAgent(model=chat, tools=tools).invoke(question)["answer"])
