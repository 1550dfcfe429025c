import numpy as np
import pytest
from scipy.special import logsumexp


@pytest.mark.parametrize("products", [2, 3, 9])
def test_the_loss_equals_the_naive_one(products):
    from search.training.finetune import MARGIN, SCALE, margin_loss

    random = np.random.default_rng(products)
    cosines = random.uniform(-0.1, 0.6, (20, products)).astype(np.float32)
    labels, expected = random.integers(products, size=20), []
    for label, row in zip(labels, cosines, strict=True):
        own, others = SCALE * (row[label] - MARGIN), SCALE * np.delete(row, label)
        each = [np.logaddexp(0, other - own) for other in sorted(others)[-3:]]
        expected.append(logsumexp([own, *others]) - own + sum(each) / min(3, products))
    np.testing.assert_allclose(margin_loss(labels, cosines), expected, atol=1e-4)
