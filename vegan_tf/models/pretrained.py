"""Published weights, from Hugging Face at a pinned revision or from a folder."""

import os

from vegan_tf.errors import VeganError

FILES = ("config.json", "model.safetensors")


def pretrained_folder(folder: str, repository: str, revision: str) -> str:
    """A local folder with `FILES`: `folder` where it is given, else the repository's, downloaded once."""
    if folder:
        missing = [name for name in FILES if not os.path.isfile(os.path.join(folder, name))]
        if missing:
            raise VeganError(f"the backbone folder {folder} lacks {' and '.join(missing)}; copy them from {repository}")
        return folder

    import huggingface_hub

    try:
        # With a commit as the revision, a file that is in the cache is found without the network.
        paths = [huggingface_hub.hf_hub_download(repository, name, revision=revision) for name in FILES]
    except Exception as error:  # the hub's client raises several unrelated families
        raise VeganError(
            f"could not download {repository} from Hugging Face ({type(error).__name__}); "
            f"put its {' and '.join(FILES)} in a folder and name that with --backbone"
        ) from error
    return os.path.dirname(paths[0])
