// Starts the page, and runs its frames.
import { openScene } from "./api.js";
import { Hand } from "./hand.js";
import { textureOf } from "./meshes.js";
import { Overlays } from "./overlays.js";
import { Pace } from "./pace.js";
import { Panel } from "./panel.js";
import { Stage } from "./stage.js";

async function start() {
  const opened = await openScene(document.getElementById("contents").text);
  try {
    await show(opened);
  } finally { // the physics needs no WebGL
    window.lavender = opened.api;
    dispatchEvent(new Event("lavender"));
  }
}

async function show({ contents, world, api }) {
  const textures = await Promise.all(contents.looks.images.map(textureOf));
  const stage = new Stage(document.querySelector("canvas"), world, contents.looks, textures);
  const hand = new Hand(stage), overlays = new Overlays(stage, hand);
  const pace = new Pace(world, contents.paused);
  stage.followed = contents.task?.followed ?? null;
  const panel = new Panel(api, pace, stage, overlays);
  let last = null;

  function frame(now) {
    const elapsed = (now - (last ?? now)) / 1000;
    last = now;
    stage.noteFrame(elapsed - pace.spent);
    pace.advance(elapsed);
    if (world.physics.hasChanged) {
      world.physics.hasChanged = false;
      overlays.update();
      stage.draw(Boolean(hand.grip));
    }
    panel.refresh();
    requestAnimationFrame(frame);
  }

  // A paused page draws only when the visitor does something.
  for (const event of ["pointermove", "pointerup", "wheel", "click", "input", "resize"]) {
    addEventListener(event, () => world.physics.hasChanged = true, { capture: true, passive: true });
  }
  panel.refresh();
  requestAnimationFrame(frame);
  api.play = () => void (pace.paused = false);
  api.pause = () => void (pace.paused = true);
}

start().catch(error => {
  document.getElementById("status").textContent =
    `This page needs WebAssembly with SIMD, and WebGL 2. It could not start: ${error.message}`;
  throw error;
});
