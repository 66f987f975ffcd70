"""Opening the viewer's page in Chromium, and reading what it has drawn."""

import base64
import io
import os
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from PIL import Image
from viewer_tools import PATIENCE, until

ON_SCREEN = """([x, y, z]) => {
    const {camera, canvas, nodeRefFromName} = window.__viserMutable ?? {};
    const at = nodeRefFromName?.["/world"]?.localToWorld(camera.position.clone().set(x, y, z));
    if (!at) return null;  // while it connects
    const {x: u, y: v} = at.project(camera), box = canvas.getBoundingClientRect();
    return [box.left + (1 + u) / 2 * box.width, box.top + (1 - v) / 2 * box.height];
}"""

_FLAGS = (
    "--disable-gpu --enable-unsafe-swiftshader --disable-quic --no-first-run --disable-sync "
    "--disable-background-networking --disable-component-update"
)


def lacking(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running in this thread."""
    names = "chromium", "chromium-browser", "google-chrome"
    if not (path := next(filter(None, map(shutil.which, names)), None)):
        lacking("needs Chromium on PATH")
    if not find_spec("playwright"):
        lacking("needs playwright")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (opened := playwright.chromium.launch(executable_path=path, args=_FLAGS.split()))
        opened.close()


def new_page(browser, width=960, height=600, scale=0.4, **options):
    """Its `errors` are those of its console and its scripts."""
    size = {"width": width, "height": height}
    page = browser.new_page(viewport=size, device_scale_factor=scale, **options)
    page.set_default_timeout(1000 * PATIENCE)
    page.errors = []
    page.on("pageerror", lambda error: page.errors.append(str(error)))
    page.on("console", lambda line: line.type == "error" and page.errors.append(line.text))
    # viser's note that there is no GPU would cover a corner.
    page.add_init_script("""addEventListener("load", () => {
        const style = new CSSStyleSheet();
        style.replaceSync(".mantine-Notifications-root {display: none}");
        document.adoptedStyleSheets = [style];
    })""")
    return page


def decoded(url):
    """A canvas's data URL, as (height, width, 4)."""
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(url.split(",")[1]))), float)


def press(page, button):
    page.get_by_role("button", name=button, exact=True).dispatch_event("click")


_WITH_AND_WITHOUT_BODIES = """async () => {
    const viewer = window.__viserMutable, parts = [];
    for (const [path, node] of Object.entries(viewer?.nodeRefFromName ?? {})) {
        if (!path.startsWith("/world/bodies")) continue;
        const before = parts.length;
        node?.traverse(part => part.isMesh && parts.push(part));
        if (parts.length == before) return null;  // it is still loading
    }
    if (!parts.length) return null;
    const picture = async mask => {
        parts.forEach(part => part.layers.mask = mask);
        viewer.requestRender();
        for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
        return viewer.canvas.toDataURL();
    };
    return [await picture(0), await picture(1)];
}"""


def body_pixels(page):
    """Waits for the page's picture. It is 0 wherever hiding the bodies makes no difference."""

    def attempt():
        pictures = page.evaluate(_WITH_AND_WITHOUT_BODIES)
        assert not page.errors, page.errors
        if not pictures:
            return None
        bare, whole = map(decoded, pictures)
        if bare.shape != whole.shape:  # the page has changed its resolution
            return None
        covered = np.abs(whole - bare).max(axis=2, keepdims=True) > 12
        return covered.mean() > 1e-3 and [whole * covered]

    return until(attempt)[0]
