"""What each kind of request is answered with. These run in the workshop's threads."""

from PIL import Image
from starlette.responses import JSONResponse, Response

from vegan_tf.inference.encoding import encode
from vegan_tf.inference.overlays import no_larger
from vegan_tf.inference.result import Result
from vegan_tf.server.examples import Examples
from vegan_tf.server.forms import MarkedForm, PhotoForm, RembgForm, SegmentForm
from vegan_tf.server.workshop import Workshop, whole

SHOWN = 2560
"""The most pixels a side of what the page shows. Its downloads have the photo's size."""


def segment(form: SegmentForm, workshop: Workshop) -> Response:
    outputs = form.outputs()
    with workshop.segmented(form.file.file, keep=bool(outputs.marks)) as first:
        ((kind, content),) = outputs.encode(result := outputs.shaped(first), outputs.write)
    return _picture(content, outputs.extension(kind, result.photo.format), result)


def remove(form: RembgForm, workshop: Workshop) -> Response:
    colour = form.colour()
    with workshop.segmented(form.file.file) as result:
        image = result.picture(("mask" if form.ppm else "alpha") if form.om else "cutout")
        if form.ppm and not form.om:
            image.putalpha(Image.fromarray(result.mask))
        if colour and not form.om:
            image.paste(Image.alpha_composite(Image.new("RGBA", image.size, colour), image))
        return _picture(encode(image, "png"), "png", result)


def shown_cutout(form: MarkedForm, workshop: Workshop) -> Response:
    with workshop.segmented(form.file.file, keep=True) as first:
        result = first.corrected(form.keep, form.drop, form.box)
        return _picture(encode(no_larger(result.cutout(), SHOWN), "png"), "png", result)


def shown_photo(form: PhotoForm, workshop: Workshop) -> Response:
    """Browsers cannot show all that is read here, nor do they all turn a photo alike."""
    with workshop.segmented(form.file.file, keep=True) as result:
        (image := Image.fromarray(result.photo.flat())).info["icc_profile"] = result.photo.profile
        return _picture(encode(no_larger(image, SHOWN), "jpg"), "jpg", result)


def save_example(form: MarkedForm, workshop: Workshop, examples: Examples) -> Response:
    with workshop.segmented(form.file.file, keep=True) as first:
        result = first.corrected(form.keep, form.drop, form.box)
        return JSONResponse({"name": examples.save(form.file.filename or "", whole(form.file.file), result)})


def _picture(content: bytes, extension: str, result: Result) -> Response:
    height, width, _ = result.photo.pixels.shape
    headers = {"X-Score": f"{result.score:.4f}", "X-Photo-Size": f"{width}x{height}"}
    return Response(content, headers=headers, media_type=f"image/{extension.replace('jpg', 'jpeg')}")
