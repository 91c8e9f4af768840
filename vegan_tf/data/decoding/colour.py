"""Colour that a file states by a profile, by the code points of ITU-T H.273, or by PNG's gamma and chromaticities.

A function that takes `ops` also computes in the served graph, where that is TensorFlow.
"""

import contextlib
import dataclasses
import functools
import io
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from vegan_tf.data.decoding.rows import join_rows

PQ, HLG, SRGB = 16, 18, 13

WHITE_NITS = 203
"""The diffuse white of HDR (ITU-R BT.2408), which becomes sRGB's white."""

KNEE = 0.6
"""Light up to this share of white is kept; the rest is pressed together to make room for highlights."""

PEAK_PERCENTILE, PEAK_SAMPLES = 99.5, 512
PLAIN_POWER, POWER_SLACK = 2.2, 0.05
"""This is how files that know only powers say sRGB."""
SRGB_SLACK = 0.002
STEPS = 1 << 14

_D65 = (0.3127, 0.3290)
_P3 = (0.680, 0.320, 0.265, 0.690, 0.150, 0.060)
_SMPTE_C = (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070)
_PRIMARIES = {  # x and y of white, red, green and blue
    1: (*_D65, 0.640, 0.330, 0.300, 0.600, 0.150, 0.060),
    4: (0.310, 0.316, 0.670, 0.330, 0.210, 0.710, 0.140, 0.080),
    5: (*_D65, 0.640, 0.330, 0.290, 0.600, 0.150, 0.060),
    6: _SMPTE_C,
    7: _SMPTE_C,
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, *_P3),
    12: (*_D65, *_P3),
    22: (*_D65, 0.630, 0.340, 0.295, 0.605, 0.155, 0.077),
}
_POWERS = {4: 2.2, 5: 2.8, 8: 1.0, 17: 2.6}
_BRADFORD = np.array([[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]])
_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)


@dataclasses.dataclass(frozen=True)
class ColourTags:
    """H.273's code points. The curves of standard video, and unknown codes, are shown as sRGB is."""

    primaries: int = 1
    transfer: int = SRGB
    full_range: bool = True
    power: float | None = None  # in place of `transfer`: light is the level to this power
    chromaticities: tuple[float, ...] | None = None  # in place of `primaries`

    @property
    def is_hdr(self) -> bool:
        return self.transfer in (PQ, HLG)

    @property
    def is_srgb(self) -> bool:
        return self.full_range and not self.is_hdr and not self.exponent and _matrix(self) is None

    @property
    def exponent(self) -> float | None:
        power = self.power or _POWERS.get(self.transfer)
        return power if power and abs(power - PLAIN_POWER) > POWER_SLACK else None

    @property
    def points(self) -> tuple[float, ...]:
        return self.chromaticities or _PRIMARIES.get(self.primaries, _PRIMARIES[1])


def to_srgb(levels: np.ndarray, tags: ColourTags, bits: int | None = None) -> np.ndarray:
    """Unsigned levels, [h, w] or [h, w, 3], of `bits` (default: their type's), as uint8 sRGB [h, w, 3]."""
    top = (1 << (bits or 8 * levels.itemsize)) - 1
    signal = np.arange(top + 1) / top
    table = light_of(signal if tags.full_range else widened(signal), tags).astype(np.float32)
    matrix = _matrix(tags)
    levels = np.broadcast_to(np.atleast_3d(levels), (*levels.shape[:2], 3))

    def linear(part: np.ndarray) -> np.ndarray:
        light = displayed(table[part]) if tags.transfer == HLG else table[part]
        return light if matrix is None else light @ matrix.T

    step = max(levels.shape[:2]) // PEAK_SAMPLES + 1
    peak = float(np.percentile(linear(levels[::step, ::step]).max(axis=-1), PEAK_PERCENTILE)) if tags.is_hdr else 1

    def rows_of(rows: slice) -> np.ndarray:
        light = linear(levels[rows])
        light = light * roll_off(light.max(axis=-1, keepdims=True), peak) if peak > 1 else light
        return encoding()[(light.clip(0, 1) * STEPS + 0.5).astype(np.uint16)]

    return join_rows(rows_of, *levels.shape)


def to_rgb(image: Image.Image, profile: bytes | None) -> tuple[Image.Image, bytes | None]:
    """An RGB profile stays with the pixels; a grey or CMYK one is converted from; one that does not fit is dropped."""
    space = {"1": "GRAY", "L": "GRAY", "CMYK": "CMYK", "LAB": "Lab"}.get(image.mode, "RGB")
    kept = None
    with contextlib.suppress(OSError, TypeError, ValueError, ImageCms.PyCMSError):
        parsed = ImageCms.ImageCmsProfile(io.BytesIO(profile)) if profile else None
        if parsed and parsed.profile.xcolor_space.strip() == space:
            if space == "RGB":
                kept = profile
            else:
                srgb = ImageCms.createProfile("sRGB")
                image = ImageCms.profileToProfile(image, parsed, srgb, outputMode="RGB") or image
    return image if image.mode == "RGB" else image.convert("RGB"), kept


def widened(signal: Any, ops: Any = np) -> Any:
    """A signal in 0..1 that keeps to video's narrow range, at the full one."""
    return ops.minimum(ops.maximum((signal * 255 - 16) / 219, 0.0), 1.0)


def light_of(signal: Any, tags: ColourTags, ops: Any = np) -> Any:
    """With white at 1; for HLG, the scene's light in 0..1."""
    if tags.transfer == PQ:
        root = signal ** (32 / 2523)
        share = ops.maximum(root - 107 / 128, 0.0) / (2413 / 128 - 299 / 16 * root)
        return share ** (8192 / 1305) * 1e4 / WHITE_NITS
    if tags.transfer == HLG:
        bright = (ops.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return ops.where(signal <= 0.5, signal**2 / 3, bright)
    if tags.exponent:
        return signal**tags.exponent
    return ops.where(signal <= 0.04045, signal / 12.92, ((signal + 0.055) / 1.055) ** 2.4)


def displayed(light: Any) -> Any:
    """HLG's light [h, w, 3] as a display of 1,000 nits shows it (ITU-R BT.2100)."""
    return light * ((light @ _LUMINANCE[:, None]) ** 0.2 * (1000 / WHITE_NITS))


def roll_off(brightest: Any, peak: Any, ops: Any = np) -> Any:
    """The gain of pixels with this brightest channel: Reinhard's curve above the knee, which takes `peak` to white."""
    brightest = ops.maximum(brightest, KNEE)
    over, room = (brightest - KNEE) / (1 - KNEE), (peak - KNEE) / (1 - KNEE)
    return (KNEE + (1 - KNEE) * over * (1 + over / room**2) / (1 + over)) / brightest


@functools.cache
def encoding() -> np.ndarray:
    """sRGB's level for each of `STEPS` steps of light."""
    light = np.arange(STEPS + 1) / STEPS
    return (255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)).round().astype("u1")


def conversion(points: Any, ops: Any = np) -> Any:
    """From linear RGB with these eight chromaticities, in float64, to sRGB's."""
    return ops.linalg.solve(_to_cones(np.array(_PRIMARIES[1]), np), _to_cones(points, ops))


def _matrix(tags: ColourTags) -> np.ndarray | None:
    """The file's `conversion`; None if it has sRGB's primaries, or ones that make no sense."""
    points = tags.points
    if len(points) != 8 or min(points[1::2]) <= 0 or np.allclose(points, _PRIMARIES[1], atol=SRGB_SLACK):
        return None
    with contextlib.suppress(np.linalg.LinAlgError):
        return conversion(np.array(points)).astype(np.float32)
    return None


def _to_cones(points: Any, ops: Any) -> Any:
    """From linear RGB to Bradford's cone responses, adapted so that white gives 1 in each."""
    x, y = points[::2], points[1::2]
    cones = ops.matmul(_BRADFORD, ops.stack([x, y, 1 - x - y]) / y)
    return cones[:, 1:] * ops.linalg.solve(cones[:, 1:], cones[:, :1])[:, 0] / cones[:, :1]
