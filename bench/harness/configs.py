"""Configs that several sections use."""

from .process import require
from .workspace import variables

THREADS = 1024


def launch(label, buffer, scalar, count=""):
    return f"""
kernel "{label}" {{{count}
  program  = program.chain
  function = "add"
  threads  = [{THREADS}]
  block    = [256]
  args     = [buffer.{buffer}, {scalar}, {THREADS}]
}}
"""


def preamble(chains=1):
    buffers = "".join(f'\nbuffer "x{i}" {{\n  type  = "f32"\n  shape = [{THREADS}]\n}}\n' for i in range(chains))
    return f'program "chain" {{ source = "chain.cu" }}\n{buffers}\noutput "x" {{ value = buffer.x0 }}\n'


def literal(scalars, chains=1):
    """A block for each scalar, which adds it to the buffers in rotation."""
    return preamble(chains) + "".join(launch(f"k{i}", f"x{i % chains}", scalar) for i, scalar in enumerate(scalars))


def counted(size, scalar=1):
    return f'variable "a" {{ default = {scalar} }}\n\n' + preamble() + launch("k", "x0", "var.a", f"\n  count    = {size}")


def verify_sum(workspace, expected):
    """One replay from zero must give the sum of the scalars, so every kernel ran, with its last edit."""
    workspace.replay_ms(1, "-reset")
    got = set(workspace.values("x"))
    require(got == {expected}, f"the chain gave {sorted(got)[:4]}, not {expected}")


class Gpt2:
    """The model that transformers saves for the GPT-2 example."""

    def __init__(self, bench):
        self.bench, self.folder = bench, bench.large_files / "gpt2"
        self.shape = bench.size(
            {"layers": 12, "heads": 12, "width": 768, "context": 1024, "vocabulary": 50257},
            {"layers": 2, "heads": 2, "width": 32, "context": 40, "vocabulary": 101},
        )

    def preparation(self):
        return self.bench.warm("torch_gpt2", "save", self.folder, *self.shape.values())

    def flags(self):
        """With no transformers, a quick run has the example's own tiny model."""
        model = self.folder / "model.safetensors"
        return variables(**self.shape) + (variables(model=model) if model.exists() or not self.bench.quick else [])
