"""The fusions as the paper writes them: one query, one product, plain loops."""

import math

import numpy as np


def late(fusion, distances):
    pairs = [d for row in distances for d in row]
    nearest = [min(row) for row in distances]

    def weighted(values):
        return sum(d * d / sum(values) for d in values) if sum(values) else 0

    return {
        "lf-min": min(pairs),
        "lf-avg": sum(pairs) / len(pairs),
        "lf-wavg": weighted(pairs),
        "lf-iwavg": 0 if 0 in pairs else sum(1 / sum(1 / e for e in pairs) for _ in pairs),
        "lf-min-avg": sum(nearest) / len(nearest),
        "lf-min-wavg": weighted(nearest),
    }[fusion]


def early(fusion, vectors):
    columns = zip(*vectors, strict=True)
    return np.array([max(one) if fusion == "ef-max" else sum(one) / len(one) for one in columns])


def distance(fusion, photos, views, renormalise=True):
    if fusion.startswith("lf"):
        return late(fusion, [[math.dist(one, view) for view in views] for one in photos])
    fused = [early(fusion, vectors) for vectors in (photos, views)]
    return math.dist(*(one / math.hypot(*one) if renormalise else one for one in fused))
