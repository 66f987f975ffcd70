// A scene's environments: their steps and resets, and who drives each joint.

export class World {
  constructor(physics, parts) {
    Object.assign(this, { physics, parts, commanded: parts.commanded });
    this.envs = Array.from({ length: physics.count }, (_, env) => env);
    this.pilot = null; // a policy and its task
    this.pulls = new Set(); // each is called before a step, and gives an env, a body and a force
  }

  step(count) {
    const { physics, parts, pilot } = this;
    for (let done = 0; done < count; done++) {
      const undo = [...this.pulls].map(pull => this.addForce(...pull()));
      const resets = this.envs.filter(env =>
        pilot?.isOn ? pilot.step(env) : physics.step(parts.substeps, env));
      undo.reverse().forEach(each => each());
      resets.forEach(env => this.reset(env));
    }
  }

  reset(env) {
    this.physics.reset(env);
    this.pilot?.reset(env);
    for (const pull of this.pulls) if (pull.pushedEnv === env) this.pulls.delete(pull);
  }

  /** At a body's centre of mass, on top of the scene's own. Returns what takes it away again. */
  addForce(env, body, force) {
    const own = this.physics.edit("external_wrench", env).subarray(6 * body + 3, 6 * body + 6);
    const before = own.slice();
    own.set(before.map((part, k) => part + force[k]));
    this.physics.edit("any_external", env)[0] = 1;
    return () => own.set(before);
  }

  /** An impulse in N s, spread over the next steps so that a light limb survives it. */
  push(env, body, impulse, seconds = 0.1) {
    const steps = Math.ceil(seconds / this.parts.dt);
    let left = steps;
    const pull = () => {
      if (--left === 0) this.pulls.delete(pull);
      return [env, body, impulse.map(part => part / (steps * this.parts.dt))];
    };
    this.pulls.add(Object.assign(pull, { pushedEnv: env }));
  }

  /** Lets the actuators drive these dofs again. */
  handBack(dofs, env) {
    if (!this.commanded) return;
    for (const dof of dofs) this.physics.edit("command", env)[dof] = this.parts.commands.ACTUATORS;
  }

  /** A servo takes the joint there. Without one, or `atOnce`, it is put there. */
  moveJoint({ span: [low, high], moves }, position, atOnce, env) {
    const { physics, parts } = this, share = (position - low) / (high - low);
    moves.forEach(([dof, coordinate, from, to], k) => {
      const goal = from + share * (to - from), hasServo = physics.read("kp", env)[dof] !== 0;
      // A mimic that no actuator drives is left to its equality.
      if (hasServo && (k === 0 || parts.actuatedDofs.includes(dof))) {
        physics.edit("command", env)[dof] = parts.commands.POSITION;
        physics.edit("command_target", env)[dof] = goal;
        this.commanded = true;
      }
      if (atOnce || !physics.read("kp", env)[moves[0][0]]) {
        physics.edit("qpos", env)[coordinate] = goal;
        physics.edit("qvel", env)[dof] = 0;
        physics.clearWarmStart(env);
      }
    });
  }

  /** Its target if it has one, and otherwise its position. */
  jointValue({ moves: [[dof, coordinate]] }, env) {
    const read = name => this.physics.read(name, env);
    const isServoed = read("command")[dof] === this.parts.commands.POSITION;
    return isServoed ? read("command_target")[dof] : read("qpos")[coordinate];
  }
}
