// What is drawn on top of the bodies: contacts and their forces, a pull, and a task's goal.
import { contactsOf } from "./contacts.js";
import { vector } from "./stage.js";
import { THREE } from "./three.min.js";

const MOST_MARKS = 4096, ALONG = vector([0, 1, 0]);

/** Balls or rods of one colour, which show through the bodies. They are listed anew each frame. */
class Marks {
  constructor(scene, geometry, color) {
    const material = new THREE.MeshBasicMaterial({ color, depthTest: false, transparent: true });
    this.mesh = new THREE.InstancedMesh(geometry, material, MOST_MARKS);
    this.mesh.frustumCulled = false;
    scene.add(this.mesh);
  }

  clear() {
    Object.assign(this.mesh, { count: 0, visible: false }).instanceMatrix.needsUpdate = true;
  }

  add(position, radius, way = ALONG.clone().multiplyScalar(radius)) {
    if (this.mesh.count === MOST_MARKS) return;
    const turn = new THREE.Quaternion().setFromUnitVectors(ALONG, way.clone().normalize());
    const size = vector([radius, way.length(), radius]);
    this.mesh.setMatrixAt(this.mesh.count++, new THREE.Matrix4().compose(position, turn, size));
    this.mesh.visible = true;
  }
}

export class Overlays {
  constructor(stage, hand) {
    Object.assign(this, { stage, hand, showsContacts: false, showsForces: false });
    const ball = new THREE.SphereGeometry(1, 12, 8);
    const rod = new THREE.CylinderGeometry(1, 1, 1, 6).translate(0, 0.5, 0);
    this.marks = {
      points: new Marks(stage.scene, ball, 0xff3b30),
      forces: new Marks(stage.scene, rod, 0xff9500),
      pulls: new Marks(stage.scene, rod, 0x7a5cff),
      goals: new Marks(stage.scene, ball, 0x1fb866),
    };
    const masses = stage.world.physics.read("body_mass", 0);
    this.weight = 9.81 * masses.reduce((sum, m, k) => sum + m * !!stage.world.parts.hefts[k], 1e-9);
  }

  update() {
    const { stage: { world, roots, looks: { reach } }, marks, hand } = this;
    Object.values(marks).forEach(each => each.clear());
    if (hand.grip) marks.pulls.add(hand.heldPoint(), reach / 150, hand.stretch());
    for (const env of world.envs.filter(env => roots[env].visible)) {
      const placed = point => vector(point).add(roots[env].position);
      const goal = world.pilot?.recall("goal", env);
      if (goal?.length) marks.goals.add(placed(goal), reach / 20);
      if (!(this.showsContacts || this.showsForces)) continue;
      const { position, force } = contactsOf(world.physics, world.parts.pairs, env);
      position.forEach((point, k) => {
        if (this.showsContacts) marks.points.add(placed(point), reach / 60);
        const way = vector(force[k]).multiplyScalar(1.5 * reach / this.weight);
        if (this.showsForces) marks.forces.add(placed(point), reach / 150, way.clampLength(0, reach));
      });
    }
  }
}
