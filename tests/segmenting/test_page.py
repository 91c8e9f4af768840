import shutil

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from redness import disc, overlap, put, scene

pytestmark = pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
expect.set_options(timeout=30_000)

MARKUP = '<img src=x onerror=document.title=1>&amp;".png'
OPACITY = """([x, y]) => {
    const image = document.getElementById("cutout");
    const canvas = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
    canvas.drawImage(image, 0, 0);
    return canvas.getImageData(x, y, 1, 1).data[3];
}"""


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def visit(browser):
    troubles, pages = [], []

    def visit(url, **options):
        pages.append(page := browser.new_page(**options))
        page.on("pageerror", lambda error: troubles.append(error))
        page.on("console", lambda line: "Content Security" in line.text and troubles.append(line.text))
        page.on("request", lambda sent: url.split("#")[0] not in sent.url and troubles.append(sent.url))
        page.goto(url)
        return page

    yield visit
    for page in pages:
        page.close()
    assert not troubles


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    put((folder := tmp_path_factory.mktemp("album")) / "sharp.png")
    Image.fromarray(scene(disc(softness=20))).save(folder / MARKUP)
    return folder


@pytest.fixture(scope="module")
def url(serve, folder):
    return serve(folder, f"--examples={folder}/saved")


def opacity(page, x, y):
    expect(page.locator("#stage")).to_have_attribute("aria-busy", "false")
    return page.evaluate(OPACITY, [x, y])


def at(page, x, y):
    box = page.locator("#picture").bounding_box()
    return {"position": {"x": (x + 0.5) * box["width"] / 160, "y": (y + 0.5) * box["height"] / 120}}


def test_a_folder_is_corrected_with_the_mouse_and_names_stay_text(visit, url, folder, tmp_path):
    page = visit(url)
    expect(page.locator("#photos bdi")).to_have_text([MARKUP, "sharp.png"])
    expect(page.locator("#status")).to_contain_text(f"{MARKUP}: score")
    assert page.title() == "vegan-tf" and page.locator("nav img, footer img").count() == 0

    page.get_by_role("button", name="sharp.png").click()
    assert opacity(page, 56, 48) == 255
    fitted = page.locator("#picture").bounding_box()["width"]
    page.get_by_role("button", name="Zoom in").click()
    assert page.locator("#picture").bounding_box()["width"] == pytest.approx(1.5 * fitted, abs=1)
    page.locator("#picture").click(button="right", **at(page, 56, 48))
    assert opacity(page, 56, 48) == opacity(page, 75, 48) == 0
    page.get_by_role("button", name="Save as example").click()
    expect(page.get_by_role("button", name="sharp.png")).to_contain_text("saved")
    assert not np.asarray(Image.open(*folder.glob("saved/sharp-*_mask.png"))).any()

    page.get_by_role("button", name="Undo").click()
    assert opacity(page, 56, 48) == 255
    page.get_by_label("Background colour").fill("#0000ff")
    expect(page.locator("#picture")).to_have_css("background-color", "rgb(0, 0, 255)")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.suggested_filename == "sharp-edit.png"
    assert Image.open(download.value.path()).getpixel((150, 110)) == (0, 0, 255)


def test_the_keyboard_does_it_all(visit, url):
    page = visit(url)
    expect(page.locator("#status")).to_contain_text("score")
    page.keyboard.press("n")
    expect(page.locator("#status")).to_contain_text("sharp.png: score")
    for _ in range(20):
        if not page.evaluate("document.activeElement.id == 'stage'"):
            page.keyboard.press("Tab")
    for key in ["d", *["ArrowLeft"] * 6, *["ArrowUp"] * 3, "Enter"]:
        page.keyboard.press(key)
    assert opacity(page, 56, 48) == 0
    for key in ["z", "b", "Enter", *["ArrowRight", "ArrowDown"] * 10, "Enter"]:
        page.keyboard.press(key)
    assert (opacity(page, 50, 40), opacity(page, 65, 58)) == (0, 255)


def test_a_phone_gives_the_token_drops_photos_and_taps(visit, serve, tmp_path):
    page = visit(serve("--token=s3cret"), viewport={"width": 360, "height": 680}, has_touch=True, is_mobile=True)
    page.get_by_label("token").fill("s3cret")
    page.keyboard.press("Enter")
    put(tmp_path / "mine.png")
    drop = """(bytes) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([new Uint8Array(bytes)], "dropped.png"));
        document.body.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    }"""
    page.evaluate(drop, list(b"no photo"))
    expect(page.locator("#status")).to_contain_text("dropped.png: cannot read")
    page.locator("#files").set_input_files(tmp_path / "mine.png")
    expect(page.locator("#status")).to_contain_text("mine.png: score")
    for control in page.locator("#tools button, #tools select, #picture").all():
        box = control.bounding_box()
        assert 0 <= box["x"] <= 360 - box["width"] and box["y"] + box["height"] <= 680

    page.locator("#drop").tap()
    page.locator("#picture").tap(**at(page, 56, 48))
    assert opacity(page, 56, 48) == 0
    page.get_by_role("button", name="Undo").tap()
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").tap()
    assert overlap(np.asarray(Image.open(download.value.path()))[..., 3] > 127, disc() > 0.5) > 0.95
