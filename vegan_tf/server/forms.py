"""The fields that requests carry, in the form or in the query, and how they become `Outputs`."""

import contextlib
from collections.abc import AsyncIterator
from typing import Annotated, Any

import pydantic
from pydantic import Field
from starlette.datastructures import UploadFile
from starlette.requests import Request

from vegan_tf.data.photos import read_photo
from vegan_tf.errors import VeganError, unknown
from vegan_tf.inference.backgrounds import read_colour
from vegan_tf.inference.encoding import FORMATS, PICTURES
from vegan_tf.inference.outputs import Outputs

Upload = Annotated[UploadFile, pydantic.WithJsonSchema({"type": "string", "format": "binary"})]

_REPEATED = ("keep", "drop")
_FILES = ("file", "background_file")


class PhotoForm(pydantic.BaseModel, extra="forbid", arbitrary_types_allowed=True):
    file: Upload = Field(description="The photo.")


class MarkedForm(PhotoForm):
    keep: list[str] = Field([], description="X,Y: add the part that lies there. It may be repeated.")
    drop: list[str] = Field([], description="X,Y: remove the part that lies there. It may be repeated.")
    box: str | None = Field(None, description="LEFT,TOP,RIGHT,BOTTOM: the figure is what this box frames.")


class SegmentForm(MarkedForm):
    write: str | None = Field(None, description=f"One of {', '.join(PICTURES)}. Default: cutout, or else the edit.")
    format: str | None = Field(None, description=f"One of {', '.join(FORMATS)}. Default: png; jpg for a JPEG's edit.")
    effect: str | None = Field(None, description="The edit's effect. Default: the model's.")
    blur: float | None = Field(None, description="The strength of defocus: 1 is the usual.")
    background: str | None = Field(None, description="The edit's colour: white, ffcc00 or 255,204,0.")
    background_file: Upload | None = Field(None, description="A picture to set the figure on.")
    crop: bool = Field(False, description="Crop to the subject.")
    canvas: str | None = Field(None, description="Centre the subject on a size (1000x800) or a ratio (4:5).")
    margin: str = Field("0", description="Room around the subject, with crop or canvas: pixels or a percentage.")
    largest: bool = Field(False, description="Keep only the largest piece of the figure.")
    grow: int = Field(0, description="Pixels to grow the mask by; a negative number shrinks it.")

    def outputs(self) -> Outputs:
        """A background is never a path: the server's files are not the caller's."""
        ground = read_colour(self.background) if self.background else None
        if upload := self.background_file:
            if ground:
                raise VeganError("give background or background_file, not both")
            ground = read_photo(upload.file, name="the background")
        given = self.model_dump(exclude={*_FILES, "background"})
        outputs = Outputs.spelt(**given, background=ground)
        if len(outputs.write) > 1 or outputs.write[0] not in PICTURES or outputs.format not in (None, *FORMATS):
            raise VeganError(f"an answer is one of {', '.join(PICTURES)}, as one of {', '.join(FORMATS)}")
        return outputs


class RembgForm(PhotoForm, extra="ignore"):
    """rembg's other fields, such as model and a, are accepted and have no effect."""

    om: bool = Field(False, description="Only the matte, in grey.")
    ppm: bool = Field(False, description="With hard edges.")
    bgc: str | None = Field(None, description="R,G,B,A of a colour to set the cut-out on.")

    def colour(self) -> tuple[int, ...] | None:
        levels = [level.strip() for level in self.bgc.split(",")] if self.bgc else []
        if len(levels) not in (0, 3, 4) or not all(n.isdecimal() and len(n) < 4 and int(n) < 256 for n in levels):
            raise VeganError("bgc is R,G,B,A, each from 0 to 255")
        return tuple(map(int, levels)) or None


@contextlib.asynccontextmanager
async def filled[Form: PhotoForm](form: type[Form], request: Request) -> AsyncIterator[Form]:
    """The request's fields. Large uploads wait in temporary files, until the block ends."""
    async with request.form(max_files=len(_FILES)) as parts:
        given: dict[str, Any] = {}
        for name, value in (*request.query_params.multi_items(), *parts.multi_items()):
            if name == "background" and isinstance(value, UploadFile):
                name = "background_file"
            if name in _FILES and name in given:
                raise VeganError(f"a request holds one {name}")
            if value != "":
                given[name] = [*given.get(name, []), value] if name in _REPEATED else value
        try:
            valid = form.model_validate(given)
        except pydantic.ValidationError as error:
            raise _explained(error.errors()[0], form) from error
        yield valid


def described(form: type[PhotoForm]) -> dict[str, Any]:
    """As OpenAPI has it."""
    return {"requestBody": {"required": True, "content": {"multipart/form-data": {"schema": form.model_json_schema()}}}}


def _explained(problem: Any, form: type[PhotoForm]) -> VeganError:
    name = str(problem["loc"][0])
    if problem["type"] == "extra_forbidden":
        return unknown("field", name, form.model_fields)
    if name in _FILES:
        return VeganError(f"upload the picture in the field {name}, as with curl -F {name}=@photo.jpg")
    return VeganError(f"{name}: {problem['msg'].lower()}")
