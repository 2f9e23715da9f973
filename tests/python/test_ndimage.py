"""The filters and the morphology of `headrace.ndimage`, against SciPy."""

import numpy as np
from against_scipy import assert_same, compare, noise, refused_alike
from scipy import ndimage as scipy_ndimage

from headrace import ndimage


def test_laplace(device, rng):
    x = noise(rng, (9, 40), "float32")
    compare(device, [("laplace", (), {"mode": ["wrap", "nearest"]})], x)
    out = np.empty(x.shape)
    assert ndimage.laplace(x, out) is out
    assert_same(out.astype("float32"), scipy_ndimage.laplace(x), False)
    refused_alike("laplace", x, mode="none")
    refused_alike("laplace", x, out[1:])
