from ninja import Schema


class Problem(Schema):
    detail: str


PROBLEMS = dict.fromkeys((400, 401, 403, 404, 409, 429, 503), Problem)
