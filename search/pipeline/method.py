"""The shape that every search method has."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

from search.corpus import Corpus, Progress
from search.encoders.detector import Objects
from search.encoders.print_reader import Print
from search.errors import InputError
from search.features import Extractor
from search.fusion import Fusion
from search.identifiers.register import Identity, Register
from search.pipeline.answer import Doubt, Verdict
from search.pipeline.layout import Layout, Members
from search.pipeline.query import Query
from search.pipeline.rivals import Evidence, Rivals
from search.pipeline.scorer import Scorer
from search.records import Record
from search.settings import Settings
from search.words.meanings import Meanings

if TYPE_CHECKING:
    from search.pipeline.index import Index

# Once this share of the views that an index was fitted on has changed, it is fitted again.
REFIT_SHARE = 0.2


class Segment(NamedTuple):
    """Some views, and what a method stores for them. An index grows by appending segments."""

    members: Members
    content: Record


class Judgement(NamedTuple):
    verdict: Verdict
    doubt: Doubt | None
    # By place in the first stage, for the likeliest products. Twins count as their first.
    probabilities: Mapping[int, float]
    # Nothing that costs more is likely to change it.
    is_final: bool = False


class Judge(ABC):
    @abstractmethod
    def judge(self, query: Query, rivals: Rivals) -> Judgement:
        """Whether the best of the rivals is the product in the photos."""


@dataclass(frozen=True)
class Stages:
    """The parts that a method gives to the pipeline."""

    scorer: Scorer
    # It is used unless a query names another.
    fusion: Fusion
    # In the order of their cost.
    evidence: Sequence[Evidence] = ()
    judge: Judge | None = None
    # These two serve a closer look. The detector may arrive after the index has been opened.
    detector: Callable[[], Extractor[Objects] | None] = lambda: None
    print_reader: Extractor[Print] | None = None


class Method[Fitted: Record, Content: Record](Settings, ABC):
    """A frozen preset, which knows how to build an index and how to open one."""

    # The records that `fit` and `describe` give, by which a stored index is read.
    fitted_record: ClassVar[type[Record]]
    content_record: ClassVar[type[Record]]
    # The fields that can change without a new index.
    query_time: ClassVar[frozenset[str]] = frozenset({"fusion"})

    @abstractmethod
    def extractor(self) -> Extractor[Record]:
        """What is computed from each of the catalogue's pictures, and cached."""

    @abstractmethod
    def fit(self, corpus: Corpus) -> Fitted:
        """Learn what all segments share, such as a vocabulary."""

    @abstractmethod
    def describe(self, fitted: Fitted, corpus: Corpus) -> Content:
        """What a segment stores for these views."""

    @abstractmethod
    def open(self, fitted: Fitted, contents: Sequence[Content], layout: Layout) -> Stages: ...

    @property
    def reads_names(self) -> bool:
        """Whether a renamed product has to be described again."""
        return False

    def meanings(
        self, contents: Sequence[Content], layout: Layout, register: Register
    ) -> Meanings | None:
        """What compares words with the catalogue's pictures, if the method can."""
        return None

    def preload(self, corpus: Corpus) -> None:
        """Cache whatever else is slow, so that it is not computed while the index is locked."""

    def equip(self, progress: Progress) -> None:
        """Fetch what only searches need, and can do without until it is there."""

    def needs_refit(
        self, fitted_on: Sequence[Content], appended: Sequence[Content], added: Corpus
    ) -> bool:
        """Whether these few views are too unlike those of the fit to be appended."""
        return False

    def segment(self, fitted: Fitted, corpus: Corpus) -> Segment:
        return Segment(Members.of(corpus.views), self.describe(fitted, corpus))

    def build(self, corpus: Corpus) -> Index:
        from search.pipeline.index import Index

        if not corpus.views:
            raise InputError("There are no pictures to index")
        fitted = self.fit(corpus)
        segment = self.segment(fitted, corpus)
        register = Register({view.product: Identity(name=view.name.title) for view in corpus.views})
        self.equip(corpus.progress)
        return Index(self, fitted, [segment], Layout([segment.members]), corpus.store, register)

    def index_settings(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude=set(self.query_time))


# For code that only passes a method's records back to it.
AnyMethod = Method[Any, Any]
