import os
from pathlib import Path

from setuptools import find_packages, setup

COMMANDS = ["train", "segment", "eval", "export", "records", "collect", "cache", "serve"]

# An extra can only add, so the small install is chosen with VEGAN_INSTALL=segment.
TO_SEGMENT = [
    "absl-py>=2.1",
    "filelock>=3.13",
    "huggingface_hub>=1.0",
    "isal>=1.7",
    "numpy>=2.0",
    "onnxruntime>=1.22",
    "pillow>=12.0",
    "pycocotools>=2.0.9",
    "safetensors>=0.4",
    "tifffile>=2024.8",
    "tqdm>=4.66",
    "urllib3>=2.6.3",
]
FOR_THE_REST = [
    "imagecodecs>=2025.3",
    "keras>=3.16,<4",
    "scikit-image>=0.24",
    "scipy>=1.13",
    "tensorboard>=2.22",
    "tensorflow>=2.22,<2.23",
    "tensorflow-serving-api>=2.21,<2.23",
    "tf2onnx>=1.17,<1.18",
]

setup(
    name="vegan-tf",
    version="0.4.0",
    description="Figure-ground segmentation without masks, learned by imitating visual effects",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    packages=find_packages(include=["vegan_tf*"]),
    package_data={
        "vegan_tf": [
            "py.typed",
            "recipes/*.flags",
            "shipped/*.*",
            "shipped/*/*.*",
            "shipped/*/graphs/*",
            "evaluation/*.html",
            "server/page/*",
        ]
    },
    install_requires=TO_SEGMENT if os.environ.get("VEGAN_INSTALL") == "segment" else TO_SEGMENT + FOR_THE_REST,
    extras_require={
        "cuda": ["tensorflow[and-cuda]>=2.22,<2.23"],
        "heic": ["pillow-heif"],
        "video": ["av>=19.2", "opencv-python-headless>=4.10"],
        "serve": ["cachetools>=5.3", "fastapi>=0.115", "python-multipart>=0.0.18", "uvicorn>=0.30"],
        "grabcut": ["opencv-python-headless"],
        "onnx": [],  # all of it is in the full install
        "litert": ["ai-edge-litert>=2.4"],
        "dev": [
            "hypothesis",
            "ipykernel",
            "mypy",
            "nbclient",
            "playwright",
            "pytest",
            "pytest-xdist",
            "ruff",
            "scikit-learn",
            "types-cachetools",
        ],
    },
    entry_points={"console_scripts": [f"vegan_{name}=vegan_tf.cli.{name}:main" for name in COMMANDS]},
)
