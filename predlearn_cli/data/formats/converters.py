"""From cells' bytes to numbers or codes. Arrow is several times as fast, on any thread, but has to be imported."""

from typing import Protocol

import numpy as np

from predlearn_cli.core.arrays import Bools, Floats, Ints, numbered
from predlearn_cli.data.formats.block import Block, texts_in


class Converter(Protocol):
    def numbers(self, block: Block, chosen: Bools) -> Floats:
        """The chosen cells' values, correctly rounded; anything elsewhere. A malformed one raises ValueError."""

    def codes(self, content: bytes) -> tuple[Ints, bytes]:
        """Of cells that each end in a line feed: each one's index into the distinct ones, and those as they come."""


class ByPython:
    def numbers(self, block: Block, chosen: Bools) -> Floats:
        cells = np.array(block.content.replace(b",", b".").split(b"\n")[:-1], dtype=object)
        values = np.empty(chosen.shape)
        values[chosen] = cells[chosen.ravel()].astype(float)
        return values

    def codes(self, content: bytes) -> tuple[Ints, bytes]:
        codes, distinct = numbered(texts_in(content))
        return codes, "\n".join([*distinct, ""]).encode()


class ByArrow:
    """It goes through buffers, as pyarrow's own conversions would import pandas."""

    def numbers(self, block: Block, chosen: Bools) -> Floats:
        import pyarrow as pa

        # The line feeds stay where they are, as nulls between the cells.
        offsets = np.zeros(2 * chosen.size + 1, dtype=np.int32)
        offsets[1::2] = block.ends.ravel()
        offsets[2::2] = offsets[1::2] + 1
        validity = np.packbits(chosen.astype("<u2").view(bool), bitorder="little")
        buffers = map(pa.py_buffer, (offsets, block.content.replace(b",", b"."), validity))
        _, values = pa.StringArray.from_buffers(2 * chosen.size, *buffers).cast(pa.float64()).buffers()
        return np.frombuffer(values, float, 2 * chosen.size)[::2].reshape(chosen.shape)

    def codes(self, content: bytes) -> tuple[Ints, bytes]:
        import pyarrow as pa
        from pyarrow import compute

        offsets = np.append(0, Block(content, 1).ends + 1)
        cells = pa.LargeStringArray.from_buffers(len(offsets) - 1, *map(pa.py_buffer, (offsets, content)))
        encoded = compute.dictionary_encode(cells, memory_pool=pa.system_memory_pool())  # its own pool keeps memory
        codes = np.frombuffer(encoded.indices.buffers()[1], np.int32, len(cells))
        _, ends, distinct = encoded.dictionary.buffers()
        size = np.frombuffer(ends, np.int64)[len(encoded.dictionary)]
        return codes, distinct[:size].to_pybytes()
