"""Invented posts whose labels follow from their words, and tiny random encoders to read them."""

import csv
from random import Random

import numpy as np

from training.dataset import Dataset

FILLER = ["the", "a", "video", "today", "really", "my", "friend", "saw", "this", "song", "and", "not", "never"]
TELLING = {
    "fine": ["lovely", "thanks", "wonderful"],
    "rude": ["idiot", "moron", "loser"],
    "spam": ["discount", "casino", "subscribe"],
}


def post(random, *labels):
    words = random.choices(FILLER, k=random.randint(2, 9)) + [random.choice(TELLING[label]) for label in labels]
    random.shuffle(words)
    return " ".join(words) + random.choice(["", "!", "?", "..."])


def invented(task, size=90, seed=0):
    random = Random(seed)
    labels = ("fine", "rude") if task == "binary" else tuple(TELLING)
    if task == "multilabel":
        targets = np.array([[random.random() < 0.4 for _ in labels] for _ in range(size)], int)
        texts = [post(random, *np.array(labels)[row > 0]) for row in targets]
    elif task == "regression":
        counts = [random.randint(0, 3) for _ in range(size)]
        labels, targets = ("degree",), 10 + 20.0 * np.array(counts)
        texts = [post(random, *["rude"] * count, *["fine"] * (3 - count)) for count in counts]
    else:
        targets = np.array(random.choices(range(len(labels)), [2, 1, 1][: len(labels)], k=size))
        texts = [post(random, labels[target]) for target in targets]
    contexts = [{"likes": random.randint(0, 500), "media": random.choice(["blog", "video"])} for _ in texts]
    return Dataset(texts, targets, labels, task, ["en"] * size, contexts, () if task == "regression" else ("rude",))


def write_csv(path, rows, header=("text", "label")):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return path


def labelled_rows(size=60, seed=0, task="binary"):
    dataset = invented(task, size, seed)
    return [(text, dataset.labels[target]) for text, target in zip(dataset.texts, dataset.targets, strict=True)]


def tiny_encoder(folder, family):
    import torch
    import transformers
    from tokenizers import Tokenizer, models, pre_tokenizers, processors

    letters = "abcdefghijklmnopqrstuvwxyzáéíóúñ!?.,@"
    words = [*FILLER, *(word for words in TELLING.values() for word in words)]
    pieces = dict.fromkeys(["<s>", "<pad>", "</s>", "<unk>", *words, *letters, *(f"##{each}" for each in letters)])
    tokenizer = Tokenizer(models.WordPiece({piece: at for at, piece in enumerate(pieces)}, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=[("<s>", 0), ("</s>", 2)])
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="<pad>").save_pretrained(folder)
    sizes = {"hidden_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 64}
    config = transformers.AutoConfig.for_model(
        family, vocab_size=len(pieces), max_position_embeddings=66, pad_token_id=1, **sizes
    )
    torch.manual_seed(0)
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    return str(folder)
