"""The encoder as a PyTorch module, for training and for `--runtime torch`."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from models.batch import Array
from models.encoder.shape import Shape

# Not cuDNN's, which compiles a kernel for each new shape.
_ATTENTION = [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]


class Layer(nn.Module):
    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.heads = shape.heads
        self.query = nn.Linear(shape.width, shape.width)
        self.key = nn.Linear(shape.width, shape.width)
        self.value = nn.Linear(shape.width, shape.width)
        self.merge = nn.Linear(shape.width, shape.width)
        self.attended = nn.LayerNorm(shape.width, shape.epsilon)
        self.expand = nn.Linear(shape.width, shape.inner)
        self.reduce = nn.Linear(shape.inner, shape.width)
        self.fed = nn.LayerNorm(shape.width, shape.epsilon)
        self.dropout = nn.Dropout(0.1)

    def forward(self, asking: Tensor, tokens: Tensor, mask: Tensor) -> Tensor:
        projected = self.query(asking), self.key(tokens), self.value(tokens)
        query, key, value = (x.unflatten(-1, (self.heads, -1)).transpose(1, 2) for x in projected)
        mixed = functional.scaled_dot_product_attention(query, key, value, mask).transpose(1, 2).flatten(2)
        asking = self.attended(asking + self.dropout(self.merge(mixed)))
        output: Tensor = self.fed(asking + self.dropout(self.reduce(functional.gelu(self.expand(asking)))))
        return output


class Network(nn.Module):
    """BERT with a head on the first token. The last layer computes that token alone, which saves most of a layer."""

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        self.tokens = nn.Embedding(shape.vocabulary, shape.width)
        self.positions = nn.Embedding(shape.positions, shape.width)
        self.embedded = nn.LayerNorm(shape.width, shape.epsilon)
        self.dropout = nn.Dropout(0.1)
        self.layers = nn.ModuleList(Layer(shape) for _ in range(shape.layers))
        self.head = nn.Linear(shape.width, shape.outputs)

    @classmethod
    def of(cls, shape: Shape, weights: Mapping[str, Array]) -> "Network":
        network = cls(shape)
        network.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        return network.eval()

    def weights(self) -> dict[str, Array]:
        return {name: tensor.float().cpu().numpy() for name, tensor in self.state_dict().items()}

    def forward(self, ids: Tensor, mask: Tensor) -> Tensor:
        """Logits."""
        x = self.dropout(self.embedded(self.tokens(ids) + self.positions.weight[: ids.shape[1]]))
        with sdpa_kernel(_ATTENTION):
            for depth, layer in enumerate(self.layers, 1):
                x = layer(x[:, :1] if depth == len(self.layers) else x, x, mask[:, None, None, :])
        with torch.autocast(x.device.type, enabled=False):
            logits: Tensor = self.head(x[:, 0].to(self.head.weight.dtype))
        return logits
