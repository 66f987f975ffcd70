// Keeps the steps in time with the clock, and leaves a share of that time for drawing.

const LONGEST_GAP = 1; // seconds: after a longer one, as in a hidden tab, the rest is not made up
const SHARE = 0.7;

export class Pace {
  constructor(world, paused) {
    Object.assign(this, { world, paused, speed: 1, owed: 0, achieved: 1, spent: 0 });
  }

  /** `elapsed` is the seconds since the last call. */
  advance(elapsed) {
    const start = performance.now();
    this.spent = 0;
    if (this.paused || elapsed <= 0) return;
    const { dt } = this.world.parts, gap = Math.min(elapsed, LONGEST_GAP);
    const deadline = start + 1000 * SHARE * Math.min(gap, 0.5);
    let steps = 0;
    for (this.owed += gap * this.speed; this.owed >= dt; this.owed -= dt) {
      this.world.step(1);
      steps += 1;
      if (performance.now() > deadline) this.owed = Math.min(this.owed, dt);
    }
    this.spent = (performance.now() - start) / 1000;
    this.achieved += gap / LONGEST_GAP * (steps * dt / elapsed - this.achieved);
  }
}
