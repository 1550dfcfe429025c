from django.http import Http404, HttpRequest, HttpResponse
from django.views.decorators.cache import cache_control

from mvweb.services.errors import NotFoundError
from mvweb.services.storage import pictures
from mvweb.web.middleware import for_every_role


@for_every_role
@cache_control(private=True, max_age=7 * 24 * 3600, immutable=True)
def picture(request: HttpRequest, picture: str, size: str) -> HttpResponse:
    try:
        return HttpResponse(pictures.served(picture, size, request.user.is_staff), "image/jpeg")
    except NotFoundError:
        raise Http404 from None
