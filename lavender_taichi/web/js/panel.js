// The buttons, sliders and readouts. A name from a scene is only ever set as text.

const FAULTS = {
  DIVERGED: "It blew up: press Reset.",
  CONTACT_OVERFLOW: "Some contacts were dropped.",
};
const byId = id => document.getElementById(id);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export class Panel {
  constructor(api, pace, stage, overlays) {
    Object.assign(this, { api, pace, stage, world: stage.world, refreshers: [] });
    byId("play").onclick = () => pace.paused = !pace.paused;
    byId("step").onclick = () => { pace.paused = true; api.step(); };
    byId("reset").onclick = () => api.reset();
    byId("speed").onchange = ({ target }) => pace.speed = Number(target.value);
    byId("more").onclick = () => this.show(byId("panel").hidden);
    this.show(innerWidth >= 640 || Boolean(this.world.pilot));
    if (this.world.pilot) this.addPolicy(this.world.pilot);
    this.addView(overlays);
    this.addDrives();
  }

  show(isOpen) {
    byId("panel").hidden = !isOpen;
    byId("more").ariaExpanded = isOpen;
  }

  refresh() {
    const { api, pace, stage: { env }, world } = this;
    const faults = Object.keys(FAULTS).filter(f => api.getStatus(env) & world.parts.statuses[f]);
    const speed = pace.paused ? "paused" : `${pace.achieved.toFixed(1)} × real time`;
    const lines = [`${api.getTime(env).toFixed(2)} s`, speed, ...faults.map(f => FAULTS[f])];
    byId("status").textContent = lines.join(" · ");
    const label = pace.paused ? "Play" : "Pause";
    if (byId("play").textContent !== label) byId("play").textContent = label;
    if (!byId("panel").hidden) this.refreshers.forEach(refresh => refresh());
  }

  /** A visitor's command or goal goes to all environments. */
  addPolicy(pilot) {
    const { stage, world } = this, what = ["command", "goal"].find(each => pilot.has(each));
    const steer = values => world.envs.forEach(env => pilot.steer(what, values, env));
    const wanted = () => pilot.wanted(what, stage.env);
    const rows = pilot.commands.map(({ name, span }, k) =>
      this.slider(name, span, () => wanted()[k], value => steer(wanted().with(k, value))));
    if (what) {
      const isFree = () => !pilot.isSteered(what, stage.env);
      rows.push(this.checkbox(`The task sets the ${what}`, isFree, on => steer(on ? null : wanted())));
    }
    rows.push(this.checkbox("Run the policy", () => pilot.isOn, on => pilot.switchTo(on)));
    this.section("Policy", true, rows);
    if (pilot.has("goal")) byId("hint").append(" Tap beside it to set the goal.");
  }

  addView(overlays) {
    const { stage, world } = this, count = world.envs.length;
    const flag = (name, key) => this.checkbox(name, () => overlays[key], on => overlays[key] = on);
    const leader = stage.followed ?? world.parts.hefts.findIndex(Boolean);
    const rows = [flag("Contacts", "showsContacts"), flag("Contact forces", "showsForces")];
    if (leader >= 0) {
      const follow = on => stage.followed = on ? leader : null;
      rows.push(this.checkbox("Follow", () => stage.followed !== null, follow));
    }
    if (count > 1) {
      rows.push(
        this.checkbox("All environments", () => stage.isGrid, on => stage.showGrid(on)),
        this.slider("Environment", [0, count - 1], () => stage.env, env => stage.env = env, 1),
      );
    }
    this.section("View", !world.pilot, rows);
  }

  /** These act on all environments that are shown, and take over from a policy. */
  addDrives() {
    const { stage, pace, world, world: { physics, parts } } = this;
    const drive = act => value => {
      world.pilot?.switchTo(false);
      for (const env of stage.isGrid ? world.envs : [stage.env]) act(value, env);
    };
    this.section("Joints", !world.pilot, parts.joints.map(joint => this.slider(
      joint.name, joint.span, () => world.jointValue(joint, stage.env),
      drive((value, env) => world.moveJoint(joint, value, pace.paused, env)),
    )));
    this.section("Actuators", false, parts.actuators.map(({ name, span, dofs }, row) => this.slider(
      name, span, () => physics.read("ctrl", stage.env)[row],
      drive((value, env) => {
        physics.edit("ctrl", env)[row] = value;
        world.handBack(dofs, env);
      }),
    )));
  }

  section(title, open, rows) {
    const summary = element("summary", { textContent: title });
    if (rows.length) byId("panel").append(element("details", { open }, summary, ...rows));
  }

  checkbox(name, get, set) {
    const input = element("input", { type: "checkbox", onchange: () => set(input.checked) });
    this.refreshers.push(() => input.checked = get());
    return element("label", { className: "flag" }, input, name);
  }

  slider(name, [min, max], get, set, step = "any") {
    const input = element("input", { type: "range", min, max, step, ariaLabel: name });
    const shown = element("output");
    const decimals = step === 1 ? 0 : Math.max(2 - Math.floor(Math.log10(max - min)), 0);
    input.oninput = () => set(input.valueAsNumber);
    const row = element("label", { className: "slider" }, element("span", {}, name), shown, input);
    this.refreshers.push(() => {
      if (!row.parentElement.open) return;
      if (!input.matches(":active")) input.value = get();
      shown.textContent = get().toFixed(decimals).replace(/^-(?=[0.]+$)/, "");
    });
    return row;
  }
}
