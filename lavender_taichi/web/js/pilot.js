// A policy in its task: the program of task.py, what the task remembers, and the visitor's wishes.
import { Program } from "./program.js";

export class Pilot {
  constructor(world, { program, memory, places, commands }) {
    Object.assign(this, { world, places, commands, isOn: true, starts: memory });
    this.program = new Program(program);
    this.memories = memory.map(start => start.slice());
    this.streams = Uint32Array.from(world.envs, env => world.physics.read("random_key", env)[0]);
    this.wishes = memory.map(() => ({ command: null, goal: null }));
  }

  /** Returns whether the episode has ended. */
  step(env) {
    const { physics, parts } = this.world, { arenas } = physics.envs[env];
    const memory = this.memories[env], { values } = this.program, wishes = this.wishes[env];
    const inputs = [
      Boolean(wishes.command), ...wishes.command ?? this.commands.map(() => 0),
      Boolean(wishes.goal), ...wishes.goal ?? [0, 0, 0],
    ];
    let hasEnded;
    this.program.run({
      draw: () => this.draw(env),
      input: (_, place) => inputs[place],
      load: place => memory[place],
      store: (_, place, from) => memory[place] = values[from],
      read: (_, arena, slot) => arenas[arena][slot],
      write: (_, arena, slot, from) => arenas[arena][slot] = values[from],
      run: (_, kernels) => physics.run(kernels, env),
      step: () => physics.step(parts.substeps, env),
      end: (_, flag) => hasEnded = values[flag],
    });
    physics.outdate(env);
    return Boolean(hasEnded || physics.read("status", env)[0] & parts.statuses.DIVERGED);
  }

  /** From 0 to below 1, by MurmurHash3's last step on a counter. So a page repeats itself. */
  draw(env) {
    let bits = this.streams[env] += 0x9e3779b9;
    bits = Math.imul(bits ^ bits >>> 16, 0x85ebca6b);
    bits = Math.imul(bits ^ bits >>> 13, 0xc2b2ae35);
    return ((bits ^ bits >>> 16) >>> 0) / 2 ** 32;
  }

  reset(env) {
    this.memories[env].set(this.starts[env]);
  }

  switchTo(isOn) {
    const { world } = this;
    if (isOn && !this.isOn) world.envs.forEach(env => world.handBack(world.parts.actuatedDofs, env));
    this.isOn = isOn;
  }

  /** `what` is "command" or "goal", and for `recall` also "observation" or "action". */
  has(what) {
    return this.places[what].length > 0;
  }

  recall(what, env) {
    return this.places[what].map(place => this.memories[env][place]);
  }

  wanted(what, env) {
    return this.wishes[env][what]?.slice() ?? this.recall(what, env);
  }

  isSteered(what, env) {
    return this.wishes[env][what] !== null;
  }

  /** With null, the task chooses again. */
  steer(what, values, env) {
    this.wishes[env][what] = values;
  }
}
