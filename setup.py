import os
from pathlib import Path

from setuptools import find_packages, setup

COMMANDS = ["train", "segment", "eval", "export", "records", "collect", "cache", "serve"]

# An extra can only add, so the small install is chosen with VEGAN_INSTALL=segment.
TO_SEGMENT = [
    "absl-py>=2.5",
    "filelock>=4.7",
    "huggingface_hub>=2.9",
    "isal>=1.9",
    "numpy>=2.5",
    "onnxruntime>=1.32",
    "pillow>=13.1",
    "pycocotools>=2.0.11",
    "safetensors>=0.8",
    "tifffile>=2027.1",
    "tqdm>=4.70",
    "urllib3>=2.8",
]
FOR_THE_REST = [
    "imagecodecs>=2027.1",
    "keras>=3.16,<4",
    "numpy<2.6",  # TensorFlow 2.22 cannot be imported with it
    "scikit-image>=0.26",
    "scipy>=1.18",
    "tensorboard>=2.22",
    "tensorflow>=2.22,<2.23",
    "tensorflow-serving-api>=2.21,<2.23",
    "tf2onnx>=1.17,<1.18",
]

setup(
    name="vegan-tf",
    version="0.5.0",
    description="Figure-ground segmentation without masks, learned by imitating visual effects",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.14",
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
        "heic": ["pillow-heif>=1.10"],
        "video": ["av>=19.2", "opencv-python-headless>=5.1"],
        "serve": ["cachetools>=8.0", "fastapi>=0.170", "python-multipart>=0.0.38", "uvicorn>=0.59"],
        "grabcut": ["opencv-python-headless>=5.1"],
        "onnx": [],  # all of it is in the full install
        "litert": ["ai-edge-litert>=2.5"],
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
