"""Published weights, from Hugging Face at a pinned revision or from a folder."""

import logging
import os

from vegan_tf.errors import VeganError

log = logging.getLogger(__name__)

FILES = ("config.json", "model.safetensors")
_PATIENCE = 10  # seconds for the hub's first answer
_LONGEST_WAIT = 86_400  # seconds; the hub's client overflows on a timeout of 25 days, which people set to mean none


def checked_folder(folder: str, repository: str) -> str:
    """`folder`, if it has `FILES`."""
    folder = os.path.expanduser(folder)
    if not os.path.isdir(folder):
        raise VeganError(f"there is no backbone folder {folder}; --backbone names one with {' and '.join(FILES)}")
    if missing := [name for name in FILES if not os.path.isfile(os.path.join(folder, name))]:
        raise VeganError(f"the backbone folder {folder} lacks {' and '.join(missing)}; copy them from {repository}")
    return folder


def downloaded_folder(repository: str, revision: str) -> str:
    """A folder with the repository's `FILES`, which are downloaded once."""
    import huggingface_hub as hub

    paths = [hub.try_to_load_from_cache(repository, name, revision=revision) for name in FILES]
    if all(isinstance(path, str) for path in paths):
        return os.path.dirname(str(paths[0]))
    cache = hub.constants.HF_HUB_CACHE
    _check_writable(cache, repository)
    for timeout in ("HF_HUB_ETAG_TIMEOUT", "HF_HUB_DOWNLOAD_TIMEOUT"):
        setattr(hub.constants, timeout, min(getattr(hub.constants, timeout), _LONGEST_WAIT))
    try:
        # One request first: the download itself would try again for half a minute before it said anything.
        size = hub.get_hf_file_metadata(hub.hf_hub_url(repository, FILES[1], revision=revision), timeout=_PATIENCE).size
        log.info("Downloading %s (%.0f MB) to %s, once", repository, (size or 0) / 1e6, cache)
        paths = [hub.hf_hub_download(repository, name, revision=revision, cache_dir=cache) for name in FILES]
    except Exception as error:  # the hub's client raises several unrelated families
        raise VeganError(
            f"cannot download {repository}: {_cause(error, hub.constants.ENDPOINT)}; "
            f"or put its {' and '.join(FILES)} in a folder and name that with --backbone"
        ) from error
    return os.path.dirname(str(paths[0]))


def _check_writable(cache: str, repository: str) -> None:
    import tempfile

    try:
        os.makedirs(cache, exist_ok=True)
        tempfile.TemporaryFile(dir=cache).close()
    except OSError as error:
        advice = "set HF_HOME to a folder that can be written"
        raise VeganError(f"cannot keep {repository} in {cache}: {error.strerror}; {advice}") from error


def _cause(error: Exception, host: str) -> str:
    status = getattr(getattr(error, "response", None), "status_code", None)
    if status == 429:
        return f"{host} is limiting requests from this address; try again in a few minutes, set HF_TOKEN"
    if status:
        return f"{host} answered with status {status}; try again later"
    if type(error).__name__ == "OfflineModeIsEnabled":
        return "HF_HUB_OFFLINE is set; unset it"
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror} at {error.filename}; set HF_HOME to another folder"
    return f"no answer from {host} ({' '.join(str(error).split())[:120]}); check the network and any proxy"
