import numpy as np
import pytest

from humdex.music.network import Network


@pytest.mark.parametrize("count", [0, 1, 21, 22, 500])
def test_tiles_give_the_plain_product(count):
    rng = np.random.default_rng(count)
    rows, first, second, bias = (
        rng.standard_normal(shape, np.float32) for shape in ((count, 384), (384, 80), (80, 3), 80)
    )
    plain = np.maximum(rows @ first + bias, 0) @ second + bias[:3]
    np.testing.assert_allclose(Network(((first, bias), (second, bias[:3])))(rows), plain, atol=1e-3)
