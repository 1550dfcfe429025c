"""A vocabulary tree, by hierarchical k-means. A flat vocabulary is a tree of depth 1."""

from dataclasses import dataclass

import numpy as np

from search.arrays import Array, bounds_of
from search.corpus import Progress
from search.fusion import squared_lengths
from search.parallel import CORES
from search.records import Record

ITERATIONS = 12
CHUNK = 256  # Keeps the gathered centres in the CPU's cache.


@dataclass(frozen=True, eq=False)
class Tree(Record):
    # The centres of each inner node's children, of shape (inner nodes, branching, 128).
    centres: Array
    # For each child, its inner node's number, or `~word` if it is a leaf.
    children: Array

    @property
    def word_count(self) -> int:
        return int((self.children < 0).sum())


def train(
    descriptors: Array, branching: int, depth: int, min_node: int, progress: Progress
) -> Tree:
    """Nodes with fewer than `min_node` distinct descriptors do not split."""
    distinct = np.unique(np.ascontiguousarray(descriptors).view("V128")).view(np.uint8)
    points = distinct.reshape(-1, 128)
    if len(points) < 2:
        return Tree(np.zeros((1, 1, 128), np.uint8), np.array([[~0]], np.int32))
    branching = min(branching, len(points))
    centres, children, words = [], [], 0
    nodes = [(np.arange(len(points)), 1)]
    progress.stage("Training the vocabulary", len(points) * depth)
    for members, level in nodes:  # Breadth first: the loop also visits what it appends.
        found, labels = _k_means(points[members], branching)
        bounds = bounds_of(np.bincount(labels, minlength=branching))
        centres.append(found)
        for group in np.split(members[np.argsort(labels, kind="stable")], bounds[1:-1]):
            if level < depth and len(group) >= max(min_node, branching):
                children.append(len(nodes))
                nodes.append((group, level + 1))
            else:
                children.append(~words)
                words += 1
        progress.advance(len(members))
    return Tree(np.stack(centres), np.array(children, np.int32).reshape(-1, branching))


def quantise(tree: Tree, descriptors: Array) -> Array:
    """Each descriptor's word."""
    points = descriptors.astype(np.float32)
    at = tree.children[0][_nearest(points, tree.centres[0])]
    while len(inner := np.flatnonzero(at >= 0)):
        for rows in np.split(inner, range(CHUNK, len(inner), CHUNK)):
            offsets = tree.centres[at[rows]] - points[rows, None]
            nearest = np.einsum("nkd,nkd->nk", offsets, offsets).argmin(axis=1)
            at[rows] = tree.children[at[rows], nearest]
    return ~at.astype(np.int64)


def _nearest(points: Array, centres: Array) -> Array:
    centres = centres.astype(np.float32)
    halves = squared_lengths(centres) / 2
    chunks = np.split(points, range(8 * CHUNK, len(points), 8 * CHUNK))
    return np.concatenate([(chunk @ centres.T - halves).argmax(axis=1) for chunk in chunks])


def _k_means(points: Array, count: int) -> tuple[Array, Array]:
    import faiss

    # Starting threads for each of thousands of small nodes would cost more than it saves.
    faiss.omp_set_num_threads(1 if len(points) * count < 10**7 else CORES)
    floats = points.astype(np.float32)
    means = faiss.Kmeans(128, count, niter=ITERATIONS, seed=0, min_points_per_centroid=1)
    means.train(floats)
    centres = np.round(means.centroids).clip(0, 255).astype(np.uint8)
    return centres, _nearest(floats, centres)
