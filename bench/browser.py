"""An exported page: what making it costs, its size, and its speed in Chromium on one core.

python bench/browser.py [FILE or RUN ...]

Each is exported with an empty cache, and opened with no network. All of Chromium's processes
share one core, and so does its software renderer. It fails on an error in the console, on 1 MB of
physics, and on a page that does not keep up with the clock.
"""

import argparse
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from engines import FRANKA
from playwright.sync_api import Browser, sync_playwright

STEPPING = """() => {
    const start = performance.now();
    let steps = 0;
    for (; performance.now() - start < 1000; steps += 10) lavender.step(10);
    return steps * lavender.dt / (performance.now() - start) * 1000;
}"""
PLAYING = """async seconds => {
    lavender.reset();
    lavender.play();
    const frame = async () => [await new Promise(requestAnimationFrame), lavender.getTime()];
    for (let k = 0; k < 20; k++) await frame();  // shaders compile, and the quality settles
    const first = await frame();
    let last = first, frames = 0, played = 0;
    for (; last[0] - first[0] < 1000 * seconds; frames++) {
        const before = last[1];
        last = await frame();
        played += last[1] - (last[1] < before ? 0 : before);  // a policy's episode may have ended
    }
    const clock = (last[0] - first[0]) / 1000;
    return [played / clock, frames / clock];
}"""


def export(file: str, page: Path) -> tuple[float, float, int]:
    """Seconds of the clock and of the processor, and the bytes of the kernels."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, "-m", "lavender_taichi", "view", file, "--backend", "cpu"]
        started, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        subprocess.run(
            [*command, "--paused", "--export", str(page)],
            env=os.environ | {"LAVENDER_CACHE_DIR": cache},
            capture_output=True,
            check=True,
        )
        clock = time.perf_counter() - started
        used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
        return clock, used, sum(code.stat().st_size for code in Path(cache).glob("wasm/*/*.bin"))


def play(browser: Browser, file: Path, seconds: float) -> tuple[float, float, float, list[str]]:
    """Times real time without drawing and with it, frames in a second, and the errors."""
    page = browser.new_page(viewport={"width": 960, "height": 600}, offline=True)
    errors: list[str] = []
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("console", lambda line: errors.extend([line.text] * (line.type == "error")))
    page.goto(file.as_uri())
    page.evaluate("window.lavender || new Promise(ready => addEventListener('lavender', ready))")
    pace, frames = page.evaluate(PLAYING, seconds)
    page.evaluate("lavender.pause(), lavender.reset()")
    page.screenshot()  # waits for the frames that are still being drawn
    bare = max(page.evaluate(STEPPING) for _ in range(3))
    page.close()
    return bare, pace, frames, errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", default=[FRANKA])
    parser.add_argument("--seconds", type=float, default=5)
    given, failed = parser.parse_args(), False
    with tempfile.TemporaryDirectory() as folder:
        pages = [Path(folder, f"{number}.html") for number, _ in enumerate(given.files)]
        costs = list(map(export, map(str, given.files), pages))
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])  # which Chromium inherits
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"),
                args=["--disable-gpu", "--enable-unsafe-swiftshader"],
            )
            for file, page, (clock, used, code) in zip(given.files, pages, costs, strict=True):
                bare, pace, frames, errors = play(browser, page, given.seconds)
                print(
                    f"{file}\n  export   {clock:.1f} s, and {used:.1f} s of the processor\n"
                    f"  size     {page.stat().st_size / 1e6:.1f} MB, physics {code / 1e3:.0f} KB\n"
                    f"  physics  {bare:.1f} times real time\n"
                    f"  playing  {pace:.2f} times real time, at {frames:.1f} frames a second",
                    *errors,
                    sep="\n",
                )
                failed |= bool(errors) or code >= 1e6 or pace < 0.98
    sys.exit(failed)


if __name__ == "__main__":
    main()
