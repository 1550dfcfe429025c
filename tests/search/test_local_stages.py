"""Each fast stage against plain loops."""

import math
from collections import Counter
from itertools import combinations, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search.corpus import Progress
from search.imaging import generated
from search.local import inverted_file, phrases, vocabulary
from search.local.augmentation import Transform, compatible, transformed_keypoints
from search.local.keypoints import Keypoints, hessian, sift
from search.local.method import AVP
from search.local.verification import for_matching, matches

randoms = st.integers(0, 9999).map(np.random.default_rng)
GREY = np.asarray(generated.package(1).convert("L"))


def keypoints(random, count):
    frames = random.uniform((0, 0, 0.3, 0), (12, 12, 1.2, 360), (count, 4)).astype(np.float32)
    return Keypoints(frames, random.integers(40, 110, (count, 128)).astype(np.uint8))


def cosine(left, right):
    left, right = left.astype(float), right.astype(float)
    return left @ right / math.hypot(*left) / math.hypot(*right)


def test_avp_has_the_papers_constants():
    assert len(set(AVP.extractor().transforms)) == 12
    assert (AVP.compatible_radius, AVP.compatible_similarity) == (2, 0.94)
    assert (AVP.branching, AVP.depth, AVP.phrase_reach, AVP.phrase_threshold) == (10, 5, 5, 0.8)
    assert AVP.verify_top == 50


@pytest.mark.parametrize("transform", [Transform(2.1), Transform(degrees=40), Transform(scale=1.8)])
def test_transformed_keypoints_land_on_the_original_ones(transform):
    original, found = sift(GREY), transformed_keypoints(GREY, transform)
    owners = compatible(original, found, 2, 0.94)
    kept = owners >= 0
    assert kept.sum() > len(original.frames) / 3
    misses = np.abs(found.frames[kept, :3] - original.frames[owners[kept], :3])
    assert np.median(misses, axis=0).max() < 0.3


@given(randoms, st.integers(0, 20), st.integers(0, 30))
def test_the_compatibility_rule(random, originals, variants):
    original, found = keypoints(random, originals), keypoints(random, variants)
    expected = []
    for frame, descriptor in zip(*found, strict=True):
        passing = [
            (cosine(descriptor, other), at)
            for at, (place, other) in enumerate(zip(*original, strict=True))
            if math.dist(frame[:2], place[:2]) <= 2 and cosine(descriptor, other) > 0.93
        ]
        expected.append(max(passing)[1] if passing else -1)
    assert compatible(original, found, 2, 0.93).tolist() == expected


def test_the_hessian_detector_finds_a_blob_and_its_scale():
    y, x = np.mgrid[:120, :120]
    blob = 255 * np.exp(-((x - 70) ** 2 + (y - 40) ** 2) / (2 * 5**2))
    assert hessian(blob.astype(np.uint8), 1).frames[0, :3] == pytest.approx([70, 40, 5], abs=0.6)


@pytest.mark.parametrize(("branching", "depth"), [(3, 4), (40, 1)])
def test_quantising_descends_the_tree(branching, depth):
    descriptors = sift(GREY).descriptors
    tree = vocabulary.train(descriptors, branching, depth, 10, Progress())
    assert branching ** max(0, depth - 2) < tree.word_count <= branching**depth

    def word(descriptor, node=0):
        gaps = [math.dist(descriptor, centre) for centre in tree.centres[node]]
        child = tree.children[node, np.argmin(gaps)]
        return word(descriptor, child) if child >= 0 else ~child

    assert vocabulary.quantise(tree, descriptors).tolist() == list(map(word, descriptors))


@given(randoms, st.integers(1, 12))
def test_phrases_pair_the_words_of_neighbours(random, count):
    frames = keypoints(random, count).frames
    owners, words = random.integers(0, count, 30), random.integers(0, 9, 30)
    expected = Counter()
    for left, right in combinations(range(count), 2):
        if math.dist(frames[left, :2], frames[right, :2]) <= 5 * frames[[left, right], 2].max():
            pairs = product(set(words[owners == left]), set(words[owners == right]))
            expected.update(min(pair) * 9 + max(pair) for pair in pairs if pair[0] != pair[1])
    found = phrases.phrases(frames, *phrases.distinct_words(owners, words, 9), 9, 5)
    assert Counter(found.tolist()) == expected


@given(randoms, st.integers(1, 3))
def test_selection_follows_equation_2(random, min_count):
    keys, products = np.sort(random.integers(0, 15, 60)), random.integers(0, 12, 60)
    expected = [
        (keys == key).sum() >= min_count
        and max(Counter(products[keys == key]).values()) / math.log(max((keys == key).sum(), 2))
        >= 0.8
        for key in keys
    ]
    assert phrases.selected(keys, products, 0.8, min_count).tolist() == expected


@given(randoms, st.sampled_from([1, 7, 2**31]))
def test_the_inverted_file_counts_every_occurrence(random, width):
    pool = random.integers(0, 7 * width, 20)
    views = [random.choice(pool, random.integers(0, 40)) for _ in range(5)]
    builder = inverted_file.InvertedFileBuilder(7, width, 5)
    for view, keys in enumerate(views):
        builder.add(view, keys)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(inverted_file, "CHUNK", 16)
        file = builder.finish(lambda keys, _: keys % 3 > 0)
    asked = np.unique([*pool[:12], 0, 7 * width - 1])
    found = {(asked[term], view): n for term, view, n in zip(*file.look_up(asked), strict=True)}
    assert found == Counter(
        (key, view) for view, keys in enumerate(views) for key in keys if key in asked and key % 3
    )


@given(randoms)
def test_matches_pass_the_ratio_test(random):
    ours, theirs = (for_matching(*keypoints(random, n)).descriptors for n in (20, 6))
    expected = set()
    for row, descriptor in enumerate(ours):
        (best, at), (second, _), *_ = sorted(
            (math.dist(descriptor, o), n) for n, o in enumerate(theirs)
        )
        if best < 0.97 * second:
            expected.add((row, at))
    assert set(zip(*matches(ours, theirs, 0.97), strict=True)) == expected
