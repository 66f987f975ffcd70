// The pointer: drag a body on a spring, tap it to push it, or tap beside it to set the goal.
import { vector } from "./stage.js";
import { THREE } from "./three.min.js";

const FREQUENCY = 10; // rad/s, of the spring with the mass that the body seems to have
const TAP = 6; // pixels that a pointer may move and still tap
const SHOVE = 2; // the speed that a push gives, in the scene's radii per second

export class Hand {
  constructor(stage) {
    Object.assign(this, { stage, world: stage.world, grip: null, press: null });
    const { canvas } = stage;
    // On the parent, so as to come before the camera's controls.
    canvas.parentElement.addEventListener("pointerdown", event => this.down(event), true);
    canvas.addEventListener("pointermove", event => this.move(event));
    canvas.addEventListener("pointerup", event => this.up(event));
    canvas.addEventListener("pointercancel", () => this.release());
    this.pull = () => [this.grip.env, this.grip.body, this.force().toArray()];
  }

  down(event) {
    const { stage, world } = this;
    if (event.target !== stage.canvas || event.button || !event.isPrimary) return this.release();
    const movable = stage.bodies.filter(each =>
      each.visible && world.parts.hefts[each.userData.shape.body]);
    const [hit] = this.ray(event).intersectObjects(movable);
    this.press = { x: event.clientX, y: event.clientY, isTap: true };
    if (!hit) return;
    event.stopPropagation();
    stage.canvas.setPointerCapture(event.pointerId);
    const holder = hit.object.parent.parent, { env, shape: { body } } = holder.userData;
    const facing = stage.camera.getWorldDirection(vector([0, 0, 0]));
    this.grip = {
      env, body, goal: hit.point.clone(), point: holder.worldToLocal(hit.point.clone()),
      plane: new THREE.Plane().setFromNormalAndCoplanarPoint(facing, hit.point),
    };
  }

  move(event) {
    const { press, grip } = this;
    if (press && Math.hypot(event.clientX - press.x, event.clientY - press.y) > TAP) {
      press.isTap = false;
    }
    if (!grip || press.isTap) return;
    this.ray(event).ray.intersectPlane(grip.plane, grip.goal);
    this.world.pulls.add(this.pull);
  }

  up(event) {
    const { stage, world, grip } = this, { ray } = this.ray(event);
    if (this.press?.isTap && grip) {
      const way = ray.direction.projectOnPlane(stage.up).normalize();
      const size = SHOVE * stage.looks.reach * world.parts.hefts[grip.body];
      world.push(grip.env, grip.body, way.multiplyScalar(size).toArray());
    } else if (this.press?.isTap && world.pilot?.has("goal")) {
      const goal = vector(world.pilot.recall("goal", stage.env));
      const level = new THREE.Plane().setFromNormalAndCoplanarPoint(stage.up, goal);
      if (ray.intersectPlane(level, goal)) {
        goal.sub(stage.roots[stage.env].position);
        for (const env of world.envs) world.pilot.steer("goal", goal.toArray(), env);
      }
    }
    this.release();
  }

  release() {
    this.world.pulls.delete(this.pull);
    this.grip = this.press = null;
  }

  heldPoint() {
    const { env, body, point } = this.grip, [position, turn] = this.stage.bodyPose(env, body);
    return point.clone().applyQuaternion(turn).add(position).add(this.stage.roots[env].position);
  }

  stretch() {
    return this.grip.goal.clone().sub(this.heldPoint());
  }

  /** It acts at the centre of mass, and is damped by how far that moved in the last step. */
  force() {
    const { grip, world: { physics, parts: { dt, hefts } } } = this;
    const [position, turn] = this.stage.bodyPose(grip.env, grip.body);
    const com = vector(physics.read("body_com", grip.env), 3 * grip.body);
    const centre = com.applyQuaternion(turn).add(position), reach = this.stage.looks.reach;
    const velocity = centre.clone().sub(grip.centre ?? centre).divideScalar(dt);
    const frequency = Math.min(FREQUENCY, 0.25 / dt); // the force is held for a step
    grip.centre = centre;
    return this.stretch().clampLength(0, 4 * reach).multiplyScalar(frequency)
      .addScaledVector(velocity.clampLength(0, 2 * frequency * reach), -2)
      .multiplyScalar(hefts[grip.body] * frequency);
  }

  ray({ clientX, clientY }) {
    const { left, top, width, height } = this.stage.canvas.getBoundingClientRect();
    const caster = new THREE.Raycaster();
    const place = { x: 2 * (clientX - left) / width - 1, y: 1 - 2 * (clientY - top) / height };
    caster.setFromCamera(place, this.stage.camera);
    return caster;
  }
}
