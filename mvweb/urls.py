from django.contrib.auth import views as auth
from django.urls import path, re_path
from django.views.generic import RedirectView

from mvweb.api import api_urls
from mvweb.web import (
    accounts,
    benchmarks,
    catalogs,
    evaluations,
    imports,
    jobs,
    pictures,
    products,
    search,
    tokens,
)

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="search")),
    path("accounts/login/", accounts.Login.as_view(), name="login"),
    path("accounts/logout/", auth.LogoutView.as_view(), name="logout"),
    path("accounts/setup/<str:code>/", accounts.set_up, name="setup"),
    path("search/", search.page, name="search"),
    path("import/", imports.page, name="import"),
    path("catalogs/", catalogs.overview, name="catalogs"),
    path("catalogs/<str:name>/", catalogs.detail, name="catalog"),
    path("catalogs/<str:name>/delete/", catalogs.delete, name="delete-catalog"),
    path("catalogs/<str:name>/index/", catalogs.build_index, name="build-index"),
    path("catalogs/<str:name>/add/", products.add, name="add-product"),
    path("products/<int:pk>/", products.detail, name="product"),
    path("products/<int:pk>/delete/", products.delete, name="delete-product"),
    path("views/<int:pk>/", products.view, name="view"),
    path("views/<int:pk>/delete/", products.delete_view, name="delete-view"),
    re_path(
        r"^pictures/(?P<picture>[0-9a-f]{64})/(?P<size>small|large)\.jpg$",
        pictures.picture,
        name="picture",
    ),
    path("jobs/", jobs.overview, name="jobs"),
    path("jobs/<int:pk>/", jobs.detail, name="job"),
    path("jobs/<int:pk>/cancel/", jobs.cancel, name="cancel-job"),
    path("jobs/<int:pk>/retry/", jobs.retry, name="retry-job"),
    path("benchmarks/", benchmarks.overview, name="benchmarks"),
    path("benchmarks/new/", benchmarks.start, name="start-evaluation"),
    path("benchmarks/queries/", benchmarks.upload_queries, name="upload-queries"),
    path("benchmarks/queries/<int:pk>/delete/", benchmarks.delete_queries, name="delete-queries"),
    path("benchmarks/compare/", evaluations.compare, name="compare"),
    path("benchmarks/runs/<int:pk>/failures/", evaluations.failures, name="failures"),
    path("benchmarks/<int:pk>/", evaluations.detail, name="evaluation"),
    path("benchmarks/<int:pk>/delete/", evaluations.delete, name="delete-evaluation"),
    path("benchmarks/<int:pk>/export/<str:name>", evaluations.export, name="export"),
    path("benchmarks/<int:pk>/queries/<int:number>/", evaluations.query, name="evaluated-query"),
    path("tokens/", tokens.page, name="tokens"),
    path("tokens/revoke/", tokens.revoke, name="revoke-token"),
    path("api/v1/", api_urls()),
]
