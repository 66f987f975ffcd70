// The kernels, and the memory that they work on. Which of them run, and when, comes with the scene.

const PAGE_BYTES = 65536, ALIGNMENT = 64;

export class Physics {
  static async load(description) {
    const physics = new Physics(description), env = { __linear_memory: physics.memory };
    await Promise.all(Object.entries(description.kernels).map(async ([name, code]) => {
      physics.kernels[name] = (await WebAssembly.instantiate(code, { env })).instance.exports.run;
    }));
    return physics;
  }

  constructor({ count, tables, arenas, fields, substep, lastSubstep }) {
    Object.assign(this, { count, fields, substep, lastSubstep, kernels: {} });
    let end = ALIGNMENT;
    const reserve = (Type, length) => {
      const place = { Type, length, address: end };
      end += Math.ceil(length * Type.BYTES_PER_ELEMENT / ALIGNMENT) * ALIGNMENT;
      return place;
    };
    const room = ({ isReal, slots }) => reserve(isReal ? tables[0].constructor : Int32Array, slots);
    const tablePlaces = tables.map(table => reserve(table.constructor, table.length));
    const scratch = arenas.map(arena => arena.start ? null : room(arena));
    const places = Array.from({ length: count }, () => arenas.map((a, k) => scratch[k] ?? room(a)));
    this.memory = new WebAssembly.Memory({ initial: Math.ceil(end / PAGE_BYTES) + 1 });
    const view = ({ Type, length, address }) => new Type(this.memory.buffer, address, length);
    tablePlaces.forEach((place, k) => view(place).set(tables[k]));
    this.envs = places.map((own, env) => ({
      addresses: [...tablePlaces, ...own].map(place => place.address),
      arenas: own.map(view),
      starts: arenas.map(({ start, slots }) => start?.subarray(env * slots, (env + 1) * slots)),
      current: new Set(), // the lists of kernels whose outputs are up to date
    }));
    for (let env = 0; env < count; env++) this.restore(env, () => true);
  }

  run(names, env) {
    const { addresses } = this.envs[env];
    for (const name of names) this.kernels[name](...addresses);
  }

  step(substeps, env) {
    for (let left = substeps; left > 0; left--) {
      this.run(left > 1 ? this.substep : this.lastSubstep, env);
    }
    this.outdate(env);
  }

  /** A field's numbers, in place. */
  read(name, env) {
    const { arena, start, stop, refresh } = this.fields[name], { arenas, current } = this.envs[env];
    if (refresh.length && !current.has(refresh.join())) {
      this.run(refresh, env);
      current.add(refresh.join());
    }
    return arenas[arena].subarray(start, stop);
  }

  /** The same, to be written to. */
  edit(name, env) {
    this.outdate(env);
    return this.read(name, env);
  }

  /** Back to the state that was exported. The random stream goes on. */
  reset(env) {
    this.restore(env, role => role !== "STREAM");
    this.edit("random_count", env)[0] += 1;
  }

  clearWarmStart(env) {
    for (const [name, { role }] of Object.entries(this.fields)) {
      if (role === "WARM_START") this.edit(name, env).fill(0);
    }
  }

  restore(env, wanted) {
    const { arenas, starts } = this.envs[env];
    for (const { arena, start, stop, role } of Object.values(this.fields)) {
      if (wanted(role)) arenas[arena].set(starts[arena].subarray(start, stop), start);
    }
    this.outdate(env);
  }

  outdate(env) {
    this.envs[env].current.clear();
    this.hasChanged = true; // for whoever draws
  }
}
