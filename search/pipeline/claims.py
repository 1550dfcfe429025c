"""Weighs what the marks in the photos say against what the pictures say."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from search.identifiers.phrases import digits_in
from search.identifiers.register import Register
from search.pipeline.answer import Doubt, Hit, Verdict
from search.pipeline.look import LOOK_ALIKE_GAP, Look
from search.pipeline.marks import Mark, Printed
from search.pipeline.scene import Scene

# A code has a check digit, and print has none.
BELIEF = {"code": 1, "number": 0.99, "hint": 0.97}
DISPUTED = 0.5
# A number of this many characters may differ in two and still be a sibling's.
SIBLING_LENGTH, SIBLING_CHANGES = 5, 2
SURELY_READ = 0.9


@dataclass(frozen=True)
class Claim:
    """That the photos show one of the products that these marks name."""

    marks: Sequence[Mark]
    belief: float
    verdict: Verdict
    doubt: Doubt | None = None
    # The pictures' own best product stays ahead of them.
    is_second: bool = False

    def applied(self, groups: Sequence[list[Hit]], is_calibrated: bool) -> list[list[Hit]]:
        """The groups of hits, with each named product as a group of its own at their head."""
        marks = {mark.product: mark for mark in self.marks}
        by_product = {hit.product: hit for group in groups for hit in group}
        unnamed = ([hit for hit in group if hit.product not in marks] for group in groups)
        others = [group for group in unnamed if group]
        leading = int(self.is_second and bool(others))

        def believed(hit: Hit, probability: float) -> Hit:
            return replace(hit, probability=probability if is_calibrated else None)

        named = [
            replace(
                by_product.get(product, Hit(product, 0, None)),
                distance=others[0][0].distance if leading else 0,
                code=mark.text if mark.kind == "code" else None,
                printed=None if mark.kind == "code" else mark.text,
                twin_group=None,
            )
            for product, mark in marks.items()
        ]
        rest = [
            [believed(hit, (1 - self.belief) * (hit.probability or 0)) for hit in group]
            for group in others
        ]
        first = [[believed(hit, self.belief / len(named))] for hit in named]
        return rest[:leading] + first + rest[leading:]


def is_undisputed(marks: Sequence[Mark], look: Look) -> bool:
    """Whether they name one product, and where they lie in the photos makes no difference."""
    if len({mark.product for mark in marks}) != 1:
        return False
    if marks[0].product in look.winners:
        return True
    return not look.shows_a_product and any(mark.kind != "hint" for mark in marks)


def claimed(marks: Sequence[Mark], scene: Scene) -> Claim | None:
    look = scene.look
    gaps = {mark.product: look.gap(mark.product) for mark in marks}
    marks = sorted(marks, key=lambda mark: (gaps[mark.product], -BELIEF[mark.kind], mark.text))

    def is_unlike(mark: Mark) -> bool:
        return look.shows_a_product and gaps[mark.product] > LOOK_ALIKE_GAP

    def is_beside(mark: Mark) -> bool:
        """A shelf's label is beside its own product too, and then does no harm."""
        if not look.shows_a_product or mark.product in look.winners:
            return False
        return _is_on_subject(mark, scene) is False

    marks = [mark for mark in marks if not (mark.kind == "hint" and is_unlike(mark))]
    if look.is_sure:
        marks = [mark for mark in marks if not (is_beside(mark) and is_unlike(mark))]
    marks = [mark for mark in marks if not is_beside(mark)] or marks
    marks = [mark for mark in marks if mark.kind != "hint"] or marks
    if not marks:
        return None

    best, has_several = marks[0], len({mark.product for mark in marks}) > 1
    is_on_subject = bool(_is_on_subject(best, scene))
    if is_unlike(best) and (look.is_sure or not is_on_subject):
        return Claim(marks, DISPUTED, "uncertain", "codes", is_second=not is_on_subject)
    if best.kind == "code" and is_beside(best):  # Look-alikes stand side by side on a shelf.
        return Claim(marks, DISPUTED, "uncertain", "codes", is_second=True)
    if has_several:
        return Claim(marks, BELIEF[best.kind], "uncertain", "codes")
    if best.kind == "hint" and not (look.shows_a_product or best.product in look.winners):
        return Claim(marks, DISPUTED, "uncertain", "unclear")
    return Claim(marks[:1], BELIEF[best.kind], "match")


def among_twins(look: Look, register: Register, read: Sequence[Printed]) -> Claim | None:
    """Between twins, even a size or a word decides, but only a number makes a match."""
    if len(look.winners) < 2 or look.judgement is None or look.judgement.verdict == "none":
        return None
    if not (found := register.singled_out(look.winners, [place.phrase for place in read])):
        return None
    marks = [Mark(found[0], "hint", found[1], 0, 0, 0)]
    if not digits_in(found[1]):
        return Claim(marks, DISPUTED * look.belief, "uncertain", "look_alikes")
    return Claim(marks, look.belief, look.judgement.verdict, look.judgement.doubt)


def names_a_sibling(look: Look, register: Register, read: Sequence[Printed]) -> bool:
    """Whether the photos show nearly the best product's number, such as 6206-2RS for 6205-2RS."""
    own = {form for product in look.winners for form in register.numbers(product)}
    seen = {place.phrase.squeezed for place in read}
    return own.isdisjoint(seen) and any(
        len(form) == len(place.phrase.squeezed) >= SIBLING_LENGTH
        and sum(map(str.__ne__, form, place.phrase.squeezed, strict=True))
        <= min(SIBLING_CHANGES, len(form) // 4)
        for place in read
        if place.phrase.certainty >= SURELY_READ
        for form in own
    )


def _is_on_subject(mark: Mark, scene: Scene) -> bool | None:
    """None if no subject has been found in the mark's photo."""
    if scene.look.query.is_framed and scene.look.query.parts:
        return True
    if not scene.regions or scene.regions[0].photo != mark.photo:
        return None
    return scene.regions[0].box.contains(mark.x, mark.y)
