from mvweb.models.batch import Batch
from mvweb.models.catalog import Catalog, Facet, JournalEntry, Product, View
from mvweb.models.evaluation import EvaluatedPicture, Evaluation, SpeedReport, StoredRun
from mvweb.models.feed import Feed
from mvweb.models.feedback import Feedback, FeedbackPhoto
from mvweb.models.history import Change, ChangedProduct, KeptPicture
from mvweb.models.index import ActiveIndex
from mvweb.models.job import Job
from mvweb.models.queries import QueryList, QueryPhoto
from mvweb.models.stored import Download, Garbage
from mvweb.models.token import ApiToken
from mvweb.models.trained import TrainedModel
from mvweb.models.usage import MissedWords, SearchCount

__all__ = [
    "ActiveIndex",
    "ApiToken",
    "Batch",
    "Catalog",
    "Change",
    "ChangedProduct",
    "Download",
    "EvaluatedPicture",
    "Evaluation",
    "Facet",
    "Feed",
    "Feedback",
    "FeedbackPhoto",
    "Garbage",
    "Job",
    "JournalEntry",
    "KeptPicture",
    "MissedWords",
    "Product",
    "QueryList",
    "QueryPhoto",
    "SearchCount",
    "SpeedReport",
    "StoredRun",
    "TrainedModel",
    "View",
]
