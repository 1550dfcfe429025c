from dataclasses import dataclass

from search.arrays import Array


@dataclass(frozen=True, eq=False)
class Evidence:
    """Keypoints that one of the query's photos shares with a hit's best view.

    Points are rows of x and y, as fractions of the upright picture's width and height.
    """

    photo: int
    photo_points: Array
    view_points: Array
    # The four corners of what the view shows, as they lie in the photo. They may lie outside it.
    outline: Array
    # Width over height.
    photo_aspect: float
    view_aspect: float

    @property
    def inliers(self) -> int:
        return len(self.photo_points)
