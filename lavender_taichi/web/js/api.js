// `window.lavender`, and the default export of a module for Node. Bad input changes nothing.
import { contactsOf } from "./contacts.js";
import { Physics } from "./physics.js";
import { Pilot } from "./pilot.js";
import { unpack } from "./unpack.js";
import { World } from "./world.js";

export async function openScene(base64) {
  const contents = await unpack(base64);
  const world = new World(await Physics.load(contents.physics), contents.parts);
  if (contents.task) world.pilot = new Pilot(world, contents.task);
  return { contents, world, api: apiOf(world) };
}

/** For a message, in which "5" and [5] must not pass for 5. */
function described(value) {
  if (typeof value === "string") return JSON.stringify(value);
  if (typeof value === "bigint") return `${value}n`;
  if (Object(value) !== value) return String(value);
  return Array.isArray(value) ? "an array" : "an object";
}

function apiOf(world) {
  const { physics, parts, pilot } = world, links = new Map(parts.links);
  const readings = new Map(parts.readings.map(([key, ...place]) => [key, place]));

  function whole(name, value, most) {
    if (Number.isInteger(value) && value >= 0 && value <= most) return value;
    throw new RangeError(`${name} must be a whole number from 0 to ${most}, got ${described(value)}`);
  }
  function numbers(name, given, length) {
    if (!Array.isArray(given) && !ArrayBuffer.isView(given)) {
      throw new RangeError(`${name} must be an array, got ${described(given)}`);
    }
    if (given.length !== length) {
      throw new RangeError(`${name} takes ${length} numbers, got ${given.length}`);
    }
    return Array.from(given, (x, k) => {
      if (typeof x === "number" && Math.abs(x) <= parts.largest) return x;
      const fault = Number.isFinite(x) ? "which is too large" : "not a finite number";
      throw new RangeError(`${name}[${k}] is ${described(x)}, ${fault}`);
    });
  }
  function named(kind, table, name) {
    if (table.has(name)) return table.get(name);
    const known = [...table.keys()].join(", ") || "none";
    throw new RangeError(`there is no ${kind} ${described(name)}; there are: ${known}`);
  }
  const chosen = (env = 0) => whole("the environment", env, physics.count - 1);
  const read = (name, env) => physics.read(name, chosen(env));
  const getter = name => env => Array.from(read(name, env));
  const gather = (name, rows, env) => Array.from(rows, row => read(name, env)[row]);
  const checked = (name, given, env) => numbers(name, given, read(name, env).length);
  const write = (name, values, env) => physics.edit(name, chosen(env)).set(values);
  const ofLink = (name, width) => (link, env) => {
    const body = named("link", links, link);
    return Array.from(read(name, env).subarray(width * body, width * (body + 1)));
  };
  const steerer = what => (given, env) => {
    if (!pilot.has(what)) throw new RangeError(`this task has no ${what}`);
    const size = pilot.recall(what, chosen(env)).length;
    pilot.steer(what, given === null ? null : numbers(what, given, size), chosen(env));
  };

  return {
    name: parts.name,
    dt: parts.dt,
    nEnvs: physics.count,
    linkNames: [...links.keys()],
    sensorNames: [...readings.keys()],
    step: (count = 1) => world.step(whole("the count of steps", count, 2 ** 40)),
    reset: env => (env === undefined ? world.envs : [chosen(env)]).forEach(e => world.reset(e)),
    getQpos: getter("qpos"),
    getQvel: getter("qvel"),
    getCtrl: getter("ctrl"),
    getAct: getter("act"),
    setQpos(given, env) {
      const qpos = checked("qpos", given, env);
      if (parts.quaternions.some(start => Math.hypot(...qpos.slice(start, start + 4)) < 1e-9)) {
        throw new RangeError("qpos holds a quaternion of zeros; no rotation is [1, 0, 0, 0]");
      }
      write("qpos", qpos, env);
      physics.clearWarmStart(chosen(env));
    },
    setQvel: (given, env) => write("qvel", checked("qvel", given, env), env),
    setCtrl(given, env) {
      write("ctrl", checked("ctrl", given, env), env);
      world.handBack(parts.actuatedDofs, chosen(env));
    },
    push(link, impulse, env) {
      world.push(chosen(env), named("link", links, link), numbers("impulse", impulse, 3));
    },
    getLinkPos: ofLink("body_pos", 3),
    getLinkQuat: ofLink("body_quat", 4),
    getSensordata: env => gather("file_reading", parts.sensordata, chosen(env)),
    getSensor: (key, env) => gather(...named("reading", readings, key), env),
    getContacts: env => contactsOf(physics, parts.pairs, chosen(env)),
    getStatus: env => read("status", env)[0],
    getTime(env) {
      const [low, high] = read("ticks", env);
      return read("start_time", env)[0] + (low + high * parts.ticksPerWord) * parts.timestep;
    },
    getSolverReport: env => ({
      contacts: read("contact_count", env)[0],
      iterations: read("solver_iterations", env)[0],
      residual: read("solver_residual", env)[0],
    }),
    ...pilot && {
      commandNames: pilot.commands.map(command => command.name),
      setPolicy: isOn => pilot.switchTo(Boolean(isOn)),
      getObservation: env => pilot.recall("observation", chosen(env)),
      getAction: env => pilot.recall("action", chosen(env)),
      getCommand: env => pilot.wanted("command", chosen(env)),
      getGoal: env => pilot.recall("goal", chosen(env)),
      setCommand: steerer("command"),
      setGoal: steerer("goal"),
    },
  };
}
