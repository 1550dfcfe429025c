"""A search's answer for the terminal."""

from collections import Counter

from mvweb.services.query.result_rows import Found, FoundAll
from search.imaging.crops import Box


def answer_text(name: str, reply: Found | FoundAll) -> str:
    lines = _objects(name, reply) if isinstance(reply, FoundAll) else _ranking(name, reply)
    return "\n".join(lines)


def _ranking(name: str, found: Found) -> list[str]:
    verdict = found.answer.verdict
    lines = [f"{name}: {verdict}" if verdict else name]
    if found.answer.doubt == "filter":
        hidden = f"hides {found.hidden.product.key}" if found.hidden else "leaves no product"
        lines[0] += f" (the filter {hidden})"
    elif found.answer.doubt == "several":
        lines[0] += " (the photo shows several products, which --all lists)"
    elif found.answer.doubt == "words":
        lines[0] += " (nothing fits these words well)"
    for place, result in enumerate(found.results, 1):
        hit, product = result.hit, result.product
        category = f"  ({product.category})" if product.category else ""
        mark = f"  code {hit.code}" if hit.code else f"  reads {hit.printed}" if hit.printed else ""
        why = mark or "  twin" * bool(hit.twin_group)
        likely = "" if hit.probability is None else f"  {hit.probability:.0%} likely"
        lines.append(f"{place:4}  {hit.distance:.3f}  {product.key}{category}{why}{likely}")
    return lines + [
        f"Searched in photo {region.photo + 1} at {_edges(region.box)}"
        for region in found.answer.regions
        if region.is_searched
    ]


def _objects(name: str, reply: FoundAll) -> list[str]:
    lines, counts = [f"{name}: objects found: {len(reply.items)}"], Counter[str]()
    for number, (photo, box, found) in enumerate(reply.items, 1):
        is_known = found.answer.verdict != "none" and found.results
        counts[key := found.results[0].product.key if is_known else "(unknown)"] += 1
        lines.append(
            f"{number:4}  photo {photo + 1}  {_edges(box)}  {found.answer.verdict:9}  {key}"
        )
    return lines + [f"{count:4} x {key}" for key, count in counts.most_common()]


def _edges(box: Box) -> str:
    return ",".join(f"{edge:.2f}" for edge in box)
