"""A client of Flickr's REST API: https://www.flickr.com/services/api/flickr.photos.search.html."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple
from urllib.parse import quote

from vegan_tf.collecting import web
from vegan_tf.collecting.sites import OPEN_LICENCES, RANDOM_PAGE, Listing, Site
from vegan_tf.errors import VeganError

API_URL = "https://api.flickr.com/services/rest/"
KEY_VARIABLE = "FLICKR_API_KEY"

PAGE = 500
CAP = 4000
"""Flickr gives no more results than this for one query, whatever total it states."""

_PASSING_CODES = (0, 10, 105, 106, 201)  # 0 and 201 are undocumented, and say "not currently available"
_INVALID_KEY = 100


class _Page(NamedTuple):
    usable: list[Listing]
    dates: list[int]  # of all its uploads, usable or not
    pages: int
    total: int


class Flickr(Site):
    """Photos at 640 pixels, the size that training keeps. A key may make 3,600 calls an hour."""

    name = "Flickr"
    photo_hosts = r"https://[\w-]+\.staticflickr\.com/"

    def __init__(
        self, licences: Sequence[str] = OPEN_LICENCES, api_url: str = API_URL, contact: str = "", pause: float = 1.0
    ) -> None:
        super().__init__(licences, api_url, contact, pause)
        self._key = flickr_key()
        if not self._key:
            raise VeganError(f"set {KEY_VARIABLE} to your key from https://www.flickr.com/services/api/")
        self._licences: dict[str, tuple[str, str]] = {}

    def by_tags(self, tags: Sequence[str], tag_mode: str = "all") -> Iterator[Listing]:
        """Newest first. At the cap the query starts again from its oldest result."""
        query: dict[str, Any] = {"tags": ",".join(tags), "tag_mode": tag_mode, "per_page": PAGE}
        while True:
            dates = []
            for number in range(1, CAP // PAGE + 1):
                page = self._search(page=number, **query)
                dates += page.dates
                yield from page.usable
                if number >= page.pages or not page.dates:
                    break
            if not dates or (page.total <= CAP and number >= page.pages):
                return
            before = query.get("max_upload_date", float("inf"))
            if min(dates) > before:  # the date is being ignored, and the same results would come for ever
                return
            query["max_upload_date"] = min(min(dates), before - 1)

    def before(self, moment: int) -> list[Listing]:
        return self._search(min_upload_date=moment - 86_400, max_upload_date=moment, per_page=RANDOM_PAGE).usable

    def _search(self, **query: Any) -> _Page:
        if not self._licences:
            self._licences = self._call("flickr.photos.licenses.getInfo", self._parse_licences)
        if not self._licences:
            raise VeganError("Flickr offers none of the licences asked for")
        return self._call(
            "flickr.photos.search",
            self._parse_page,
            license=",".join(self._licences),
            sort="date-posted-desc",
            media="photos",
            safe_search=1,
            extras="license,owner_name,date_upload,url_z,url_m",
            **query,
        )

    def _parse_licences(self, answer: dict[str, Any]) -> dict[str, tuple[str, str]]:
        offered = answer["licenses"]["license"]
        return {str(one["id"]): (one["name"], one["url"]) for one in offered if self._allows(one["url"])}

    def _parse_page(self, answer: dict[str, Any]) -> _Page:
        photos = answer["photos"]
        listings = [
            Listing(
                str(photo["id"]),
                str(photo["owner"]),
                str(photo.get("ownername", "")),
                str(photo.get("title", "")),
                *self._licences.get(str(photo.get("license")), ("", "")),
                page_url=f"https://www.flickr.com/photos/{quote(str(photo['owner']), safe='@')}/{photo['id']}",
                url=str(photo.get("url_z") or photo.get("url_m") or ""),
            )
            for photo in photos["photo"]
        ]
        usable = [one for one in listings if one.licence and one.url and re.fullmatch("[0-9]{1,32}", one.id)]
        dates = [int(photo["dateupload"]) for photo in photos["photo"]]
        return _Page(usable, dates, int(photos["pages"]), int(photos["total"]))

    def _call[Parsed](self, method: str, parse: Callable[[dict[str, Any]], Parsed], **arguments: Any) -> Parsed:
        def read(answer: dict[str, Any]) -> Parsed:
            if answer["stat"] == "ok":
                return parse(answer)
            code, message = int(answer["code"]), f"error {answer['code']}, {answer['message']}"
            if code in _PASSING_CODES:
                raise web.Unavailable(message)
            raise web.Refused(f"{message}; check {KEY_VARIABLE}" if code == _INVALID_KEY else message)

        query = {"method": method, "api_key": self._key, "format": "json", "nojsoncallback": 1, **arguments}
        return self._ask(query, read, secret=quote(self._key))


def flickr_key() -> str:
    return os.environ.get(KEY_VARIABLE, "").strip()
