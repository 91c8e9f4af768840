import numpy as np
import pytest
import safetensors.numpy


@pytest.fixture(scope="session")
def random_resnet(tmp_path_factory):
    """A folder with the first three stages of a seeded ResNet-18, under the published names."""
    random, arrays = np.random.default_rng(0), {}

    def add(conv, norm, given, made, side):
        arrays[f"{conv}.weight"] = random.normal(0, (given * side**2) ** -0.5, (made, given, side, side))
        arrays.update({f"{norm}.{name}": random.uniform(0.5, 1.5, made) for name in ("weight", "running_var")})
        arrays.update({f"{norm}.{name}": random.normal(0, 0.1, made) for name in ("bias", "running_mean")})

    add("conv1", "bn1", 3, 64, 7)
    for stage, (given, made) in enumerate([(64, 64), (64, 128), (128, 256)], 1):
        for block, channels in enumerate([given, made]):
            add(f"layer{stage}.{block}.conv1", f"layer{stage}.{block}.bn1", channels, made, 3)
            add(f"layer{stage}.{block}.conv2", f"layer{stage}.{block}.bn2", made, made, 3)
        if given != made:
            add(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", given, made, 1)
    folder = tmp_path_factory.mktemp("resnet")
    safetensors.numpy.save_file({k: v.astype(np.float32) for k, v in arrays.items()}, folder / "model.safetensors")
    (folder / "config.json").write_text("{}")
    return str(folder)
