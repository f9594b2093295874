"""Tiny random checkpoints of the real architectures, written without torch, and a hub on loopback that serves them."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import numpy as np
from safetensors.numpy import save_file
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

WIDTH = 64
LAYERS = 2
COMMIT = "c0ffee" + "0" * 34
_SIZES = {"hidden_size": WIDTH, "intermediate_size": 2 * WIDTH, "num_attention_heads": 4, "num_hidden_layers": LAYERS}
_BYTES = sorted(pre_tokenizers.ByteLevel.alphabet())


class _Tensors(dict):
    def __init__(self, seed):
        self.chance = np.random.default_rng(seed)

    def table(self, name, *shape, spread=1.0):
        self[name] = self.chance.normal(0, spread, shape).astype(np.float32)

    def linear(self, name, outputs, *inputs, bias=True, gain=1.0):
        self.table(f"{name}.weight", outputs, *inputs, spread=gain * np.prod(inputs) ** -0.5)
        if bias:
            self.table(f"{name}.bias", outputs, spread=0.1)

    def norm(self, name, bias=True):
        self[f"{name}.weight"] = self.chance.uniform(0.7, 1.3, WIDTH).astype(np.float32)
        if bias:
            self.table(f"{name}.bias", WIDTH, spread=0.1)

    def encoder(self, name):
        for layer in (f"{name}.encoder.layers.{index}" for index in range(LAYERS)):
            self.norm(f"{layer}.layer_norm1")
            self.norm(f"{layer}.layer_norm2")
            for part in ("q", "k", "v", "out"):
                self.linear(f"{layer}.self_attn.{part}_proj", WIDTH, WIDTH)
            self.linear(f"{layer}.mlp.fc1", 2 * WIDTH, WIDTH)
            self.linear(f"{layer}.mlp.fc2", WIDTH, 2 * WIDTH)


def _save(folder, tensors, **documents):
    folder.mkdir(parents=True, exist_ok=True)
    save_file(dict(tensors), folder / "model.safetensors", {"format": "pt"})
    for name, document in documents.items():
        (folder / f"{name}.json").write_text(json.dumps(document))
    return folder


def tiny_owlvit(folder, seed=0):
    words = [*_BYTES, *(f"{byte}</w>" for byte in _BYTES), "of</w>", "<|startoftext|>", "<|endoftext|>"]
    tensors = _Tensors(seed)
    text, vision = "owlvit.text_model", "owlvit.vision_model"
    tensors.table("owlvit.logit_scale")
    tensors.table(f"{text}.embeddings.token_embedding.weight", len(words), WIDTH)
    tensors.table(f"{text}.embeddings.position_embedding.weight", 16, WIDTH)
    tensors.table(f"{vision}.embeddings.class_embedding", WIDTH)
    tensors.table(f"{vision}.embeddings.position_embedding.weight", 8 * 8 + 1, WIDTH)
    tensors.linear(f"{vision}.embeddings.patch_embedding", WIDTH, 3, 8, 8, bias=False)
    for tower in (text, vision):
        tensors.encoder(tower)
    for name in (f"{text}.final_layer_norm", f"{vision}.pre_layernorm", f"{vision}.post_layernorm", "layer_norm"):
        tensors.norm(name)
    for name in ("owlvit.text_projection", "owlvit.visual_projection"):
        tensors.linear(name, WIDTH, WIDTH, bias=False)
    heads = {"box_head.dense0": WIDTH, "box_head.dense1": WIDTH, "box_head.dense2": 4, "class_head.dense0": WIDTH}
    for name, outputs in {**heads, "class_head.logit_shift": 1, "class_head.logit_scale": 1}.items():
        tensors.linear(name, outputs, WIDTH)
    config = {
        "model_type": "owlvit",
        "projection_dim": WIDTH,
        "text_config": {**_SIZES, "vocab_size": len(words), "max_position_embeddings": 16},
        "vision_config": {**_SIZES, "image_size": 64, "patch_size": 8},
    }
    pixels = {"image_mean": [0.48, 0.45, 0.40], "image_std": [0.27, 0.26, 0.28]}
    _save(folder, tensors, config=config, preprocessor_config=pixels, vocab={word: i for i, word in enumerate(words)})
    (folder / "merges.txt").write_text("#version: 0.2\no f</w>\n")
    return folder


def tiny_siglip(folder, seed=0):
    letters = [*"abcdefghijklmnopqrstuvwxyzéTV▁2'", "冷"]
    merges = [("o", "f"), ("▁", "of"), ("T", "V"), ("t", "v")]
    words = ["<pad>", "<eos>", "<bos>", "<unk>", *(f"<0x{byte:02X}>" for byte in range(256)), *letters]
    words += ["".join(pair) for pair in merges]
    tokenizer = Tokenizer(models.BPE({word: i for i, word in enumerate(words)}, merges, byte_fallback=True))
    tensors = _Tensors(seed)
    text, vision = "text_model", "vision_model"
    tensors["logit_scale"], tensors["logit_bias"] = np.float32([2.5]), np.float32([-3])
    tensors.table(f"{text}.embeddings.token_embedding.weight", len(words), WIDTH)
    tensors[f"{text}.embeddings.token_embedding.weight"][0] *= 0.1  # Or the padding would drown the words.
    tensors.table(f"{text}.embeddings.position_embedding.weight", 64, WIDTH, spread=0.3)
    tensors.table(f"{vision}.embeddings.position_embedding.weight", 4 * 4, WIDTH)
    tensors.linear(f"{vision}.embeddings.patch_embedding", WIDTH, 3, 8, 8)
    for tower in (text, vision):
        tensors.encoder(tower)
    for name in (f"{text}.final_layer_norm", f"{vision}.post_layernorm", f"{vision}.head.layernorm"):
        tensors.norm(name)
    tensors.table(f"{vision}.head.probe", 1, 1, WIDTH)
    tensors.table(f"{vision}.head.attention.in_proj_weight", 3 * WIDTH, WIDTH, spread=WIDTH**-0.5)
    tensors.table(f"{vision}.head.attention.in_proj_bias", 3 * WIDTH, spread=0.3)
    tensors.linear(f"{vision}.head.attention.out_proj", WIDTH, WIDTH)
    tensors.linear(f"{vision}.head.mlp.fc1", 2 * WIDTH, WIDTH)
    tensors.linear(f"{vision}.head.mlp.fc2", WIDTH, 2 * WIDTH)
    tensors.linear(f"{text}.head", WIDTH, WIDTH)
    config = {
        "model_type": "siglip",
        "text_config": {**_SIZES, "vocab_size": len(words), "bos_token_id": 2, "eos_token_id": 1},
        "vision_config": {**_SIZES, "image_size": 32, "patch_size": 8},
    }
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3, "size": {"height": 32, "width": 32}, "resample": 2}
    return _save(folder, tensors, config=config, preprocessor_config=pixels, tokenizer=json.loads(tokenizer.to_str()))


def tiny_smolvlm(folder, seed=0):
    tokenizer = Tokenizer(models.BPE({word: i for i, word in enumerate([*_BYTES, "th"])}, [("t", "h")]))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    special = ["<|im_start|>", "<fake_token_around_image>", "<global-img>", "<image>", "<end_of_utterance>"]
    tokenizer.add_special_tokens(special)
    size = tokenizer.get_vocab_size()
    tensors = _Tensors(seed)
    text, vision = "model.text_model", "model.vision_model"
    tensors.table(f"{text}.embed_tokens.weight", size, WIDTH)
    tensors.norm(f"{text}.norm", bias=False)
    tensors.linear("lm_head", size, WIDTH, bias=False, gain=2.0)
    for layer in (f"{text}.layers.{index}" for index in range(LAYERS)):
        tensors.norm(f"{layer}.input_layernorm", bias=False)
        tensors.norm(f"{layer}.post_attention_layernorm", bias=False)
        for part, outputs in {"q": WIDTH, "k": WIDTH // 2, "v": WIDTH // 2, "o": WIDTH}.items():
            tensors.linear(f"{layer}.self_attn.{part}_proj", outputs, WIDTH, bias=False)
        for part, shape in {"gate": (2, 1), "up": (2, 1), "down": (1, 2)}.items():
            tensors.linear(f"{layer}.mlp.{part}_proj", *(WIDTH * side for side in shape), bias=False)
    tensors.linear(f"{vision}.embeddings.patch_embedding", WIDTH, 3, 16, 16)
    tensors.table(f"{vision}.embeddings.position_embedding.weight", 8 * 8, WIDTH)
    tensors.encoder(vision)
    tensors.norm(f"{vision}.post_layernorm")
    tensors.linear("model.connector.modality_projection.proj", WIDTH, 4 * WIDTH, bias=False)
    language = {"model_type": "llama", "num_key_value_heads": 2, "vocab_size": size, "max_position_embeddings": 1024}
    config = {
        "model_type": "smolvlm",
        "scale_factor": 2,
        "image_token_id": tokenizer.token_to_id("<image>"),
        "pad_token_id": 0,
        "tie_word_embeddings": False,
        "text_config": {**_SIZES, **language, "rms_norm_eps": 1e-5, "rope_theta": 1000.0},
        "vision_config": {**_SIZES, "image_size": 128, "patch_size": 16},
    }
    pixels = {"image_mean": [0.5] * 3, "image_std": [0.5] * 3}
    return _save(folder, tensors, config=config, preprocessor_config=pixels, tokenizer=json.loads(tokenizer.to_str()))


def noise(height, width, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def flip_a_bit(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


class Hub(ThreadingHTTPServer):
    """`spoil` may change the weights on their way out; `requests` holds each method and path."""

    def __init__(self, repositories):
        super().__init__(("127.0.0.1", 0), _HubHandler)
        self.repositories = repositories
        self.requests = []
        self.spoil = lambda content: content

    def weight_downloads(self):
        return sum(method == "GET" and path.endswith(".safetensors") for method, path in self.requests)


def _etag(path):
    content = path.read_bytes()
    if path.suffix == ".safetensors":
        return hashlib.sha256(content).hexdigest()
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def _entry(path):
    entry = {"type": "file", "path": path.name, "size": path.stat().st_size, "oid": _etag(path)}
    if path.suffix == ".safetensors":
        entry["lfs"] = {"oid": entry["oid"], "size": entry["size"], "pointerSize": 130}
    return entry


class _HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        self.server.requests.append((self.command, path))
        name = next((name for name in self.server.repositories if f"/{name}" in path), None)
        if name is None:
            self._send(b"{}", 404, **{"X-Error-Code": "RepoNotFound"})
        elif "/tree/" in path:
            self._send(json.dumps([_entry(file) for file in self.server.repositories[name].iterdir()]).encode())
        elif path.startswith("/api/"):
            files = [{"rfilename": file.name} for file in self.server.repositories[name].iterdir()]
            self._send(json.dumps({"id": name, "sha": COMMIT, "siblings": files}).encode())
        else:
            file = self.server.repositories[name] / path.rsplit("/", 1)[1]
            spoilable = self.command == "GET" and file.suffix == ".safetensors"
            content = self.server.spoil(file.read_bytes()) if spoilable else file.read_bytes()
            self._send(content, size=file.stat().st_size, ETag=f'"{_etag(file)}"', **{"X-Repo-Commit": COMMIT})

    do_HEAD = do_GET

    def _send(self, content, status=200, size=None, **headers):
        self.send_response(status)
        for key, value in {"Content-Length": size or len(content), **headers}.items():
            self.send_header(key, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@contextmanager
def serving(repositories):
    with Hub(repositories) as hub:
        threading.Thread(target=hub.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield hub
        finally:
            hub.shutdown()
