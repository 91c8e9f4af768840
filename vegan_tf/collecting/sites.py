"""What the sites that photos come from have in common."""

import abc
import dataclasses
import random
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import urlencode, urlsplit

import urllib3

from vegan_tf import release
from vegan_tf.collecting import web
from vegan_tf.errors import VeganError, unknown

# Licences are told apart by their address, which covers each version.
LICENCES = {
    **{name: f"/licenses/{name}/" for name in ("by", "by-sa", "by-nd", "by-nc", "by-nc-sa", "by-nc-nd")},
    "cc0": "/publicdomain/zero/",
    "pdm": "/publicdomain/mark/",
    "commons": "/commons/usage",
    "us-gov": "usa.gov/",
    "any": "",
}
OPEN_LICENCES = ("by", "by-sa", "cc0", "pdm")

RANDOM_PAGE = 20
_RANDOM_SPAN = (1_104_537_600, 1_735_689_600)  # 2005 to 2024; a fixed end keeps a seed's photos the same
_RANDOM_PATIENCE = 20


@dataclasses.dataclass(frozen=True)
class Listing:
    """A photo as a search lists it. Its `id` becomes its file's name."""

    id: str
    owner: str
    author: str
    title: str
    licence: str
    licence_url: str
    page_url: str
    url: str


class Site(abc.ABC):
    """Lists and downloads public photos, one request at a time and `pause` seconds apart."""

    name: str
    photo_hosts: str
    """A pattern for the addresses that the site's photos may have."""

    def __init__(self, licences: Sequence[str], api_url: str, contact: str, pause: float) -> None:
        for name in licences or [""]:
            if name not in LICENCES:
                raise unknown("licence", name, LICENCES)
        if not re.match(r"https://[\w.-]+(:\d+)?(/|$)|http://(localhost|127\.0\.0\.1)(:\d+)?(/|$)", api_url):
            raise VeganError("--api_url must begin with https://, or requests would travel in the clear")
        if contact and not re.fullmatch(r"(https?://|[!-'*-~]+@)[!-'*-~]+", contact):
            raise VeganError(f"--contact must be an e-mail address or a web page's, in ASCII, not {contact!r}")
        self._api_url, self._wanted = api_url, [LICENCES[name] for name in licences]
        agent = f"vegan-tf-bot/{release()} {f'({contact}) ' if contact else ''}urllib3/{urllib3.__version__}"
        self._client = web.Client(agent, pause)

    @abc.abstractmethod
    def by_tags(self, tags: Sequence[str], tag_mode: str = "all") -> Iterator[Listing]:
        """The photos that have `all` of the tags, or `any`. A photo can be listed twice."""

    @abc.abstractmethod
    def before(self, moment: int) -> list[Listing]:
        """Up to `RANDOM_PAGE` photos that were uploaded just before a Unix time."""

    def at_random(self, seed: int = 0) -> Iterator[Listing]:
        """A few photos from each of many random moments, until moments stop bringing new ones."""
        moments, seen, barren = random.Random(seed), set[str](), 0
        while barren < _RANDOM_PATIENCE:
            new = [listing for listing in self.before(moments.randrange(*_RANDOM_SPAN)) if listing.id not in seen]
            seen.update(listing.id for listing in new)
            barren = 0 if new else barren + 1
            yield from new

    def download(self, listing: Listing) -> bytes:
        own_server = "{0.scheme}://{0.netloc}/".format(urlsplit(self._api_url))
        if not listing.url.startswith(own_server) and not re.match(self.photo_hosts, listing.url):
            raise web.Refused(f"its address is not at {self.name}")
        return self._client.download(listing.url)

    def _allows(self, licence_url: str) -> bool:
        return any(part in licence_url for part in self._wanted)

    def _ask[Parsed](self, query: dict[str, Any], parse: Callable[[Any], Parsed], secret: str = "") -> Parsed:
        try:
            return self._client.call(f"{self._api_url}?{urlencode(query)}", parse, secret)
        except web.Unavailable as error:
            raise VeganError(f"{self.name} cannot be reached ({error}); run the same command later to go on") from None
        except web.Refused as error:
            raise VeganError(f"{self.name} refused: {error}") from None
