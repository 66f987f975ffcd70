// Starts the page, and runs its frames.
import { openScene } from "./api.js";
import { Hand } from "./hand.js";
import { textureOf } from "./meshes.js";
import { Overlays } from "./overlays.js";
import { Pace } from "./pace.js";
import { Panel } from "./panel.js";
import { Stage } from "./stage.js";

const SLOW_FRAME = 0.05, PATIENCE = 1.5; // seconds

async function start() {
  const { contents, world, api } = await openScene(document.getElementById("contents").text);
  const textures = await Promise.all(contents.looks.images.map(textureOf));
  const stage = new Stage(document.querySelector("canvas"), world, contents.looks, textures);
  const hand = new Hand(stage), overlays = new Overlays(stage, hand);
  const pace = new Pace(world, contents.paused), followed = contents.task?.followed ?? null;
  stage.followed = stage.isGrid ? null : followed;
  const panel = new Panel(api, pace, stage, overlays);
  let last = null, slowness = 0;

  function frame(now) {
    const elapsed = (now - (last ?? now)) / 1000, before = performance.now();
    last = now;
    pace.advance(elapsed);
    const drawing = elapsed - (performance.now() - before) / 1000;
    slowness = drawing > SLOW_FRAME ? slowness + Math.min(drawing, PATIENCE / 4) : 0;
    if (slowness > PATIENCE) {
      stage.simplify();
      slowness = 0;
    }
    overlays.update();
    stage.draw(Boolean(hand.grip));
    panel.refresh();
    requestAnimationFrame(frame);
  }

  panel.refresh();
  requestAnimationFrame(frame);
  window.lavender = Object.assign(api, {
    play: () => void (pace.paused = false),
    pause: () => void (pace.paused = true),
  });
  dispatchEvent(new Event("lavender"));
}

start().catch(error => {
  document.getElementById("status").textContent =
    `This page needs WebAssembly with SIMD, and WebGL 2. It could not start: ${error.message}`;
  throw error;
});
