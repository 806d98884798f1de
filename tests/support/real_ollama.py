"""A real Ollama, into which MiniLM models and a small chat model can be imported."""

import os
import subprocess
from pathlib import Path

import huggingface_hub
import ollama

from memsys.settings import Settings
from tests.support import conda
from tests.support.ports import reserve_port
from tests.support.server import wait_until

MODEL_FILES = """config.json config_sentence_transformers.json modules.json model.safetensors
sentence_bert_config.json special_tokens_map.json tokenizer.json tokenizer_config.json
1_Pooling/config.json""".split()
CHAT_FILES = """config.json generation_config.json model.safetensors special_tokens_map.json
tokenizer.json tokenizer_config.json""".split()
CHAT_TEMPLATE = """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
CACHE = Settings.from_environment().model_dir


def ollama_program():
    return conda.program("ollama", "ollama=*=cpu*")


class Ollama:
    def __init__(self, folder):
        self.url = f"http://127.0.0.1:{reserve_port()}"
        self.client = ollama.Client(self.url)
        self.folder = folder

    def start(self):
        settings = {"OLLAMA_HOST": self.url, "OLLAMA_NO_CLOUD": "1", "HOME": str(self.folder)}
        settings["OLLAMA_MODELS"] = str(self.folder / "models")
        with (self.folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [ollama_program(), "serve"], env=os.environ | settings, stdout=log, stderr=log
            )
        wait_until(self._answers, what="Ollama")

    def _answers(self):
        try:
            return self.client.list() is not None
        except ConnectionError:
            return False

    def stop(self):
        self.process.terminate()
        self.process.wait(30)

    def import_model(self, model, source="sentence-transformers/all-MiniLM-L6-v2"):
        self._import(model, source, MODEL_FILES)

    def import_chat_model(self, model, source="HuggingFaceTB/SmolLM2-135M-Instruct"):
        self._import(model, source, CHAT_FILES, template=CHAT_TEMPLATE)

    def _import(self, model, source, names, **options):
        files = {
            name: huggingface_hub.hf_hub_download(source, name, cache_dir=CACHE) for name in names
        }
        digests = {name: self.client.create_blob(Path(path)) for name, path in files.items()}
        # Its threads spin while they wait for each other, which on busy cores takes seconds.
        self.client.create(model, files=digests, parameters={"num_thread": 1}, **options)
