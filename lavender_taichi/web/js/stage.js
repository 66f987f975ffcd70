// The picture: bodies, light, and a camera that can follow one of them.
import { objectOf } from "./meshes.js";
import { THREE } from "./three.min.js";

const PATIENCE = 8; // slow frames in a row

export const vector = (parts, start = 0) => new THREE.Vector3().fromArray(parts, start);

export class Stage {
  constructor(canvas, world, looks, textures) {
    Object.assign(this, { canvas, world, looks, up: vector(looks.up), slowFrames: 0 });
    this.env = 0; // the one that sliders and readouts show
    this.followed = null; // a body
    this.renderer = new THREE.WebGLRenderer({ canvas, antialias: !isSoftware() });
    this.renderer.shadowMap.enabled = true;
    this.resolution = Math.min(devicePixelRatio, 2);
    this.scene = new THREE.Scene();
    this.scene.background = new THREE.Color().setRGB(...looks.sky, THREE.SRGBColorSpace);
    this.scene.fog = new THREE.Fog(this.scene.background);
    this.camera = new THREE.PerspectiveCamera();
    this.camera.up.copy(this.up);
    this.orbit = new THREE.OrbitControls(this.camera, canvas);
    this.addLights();
    this.addBodies(textures);
    this.showGrid(world.envs.length > 1);
  }

  addLights() {
    const sky = new THREE.HemisphereLight(0xffffff, 0x77778a, 1.5);
    sky.position.copy(this.up);
    this.sun = new THREE.DirectionalLight(0xffffff, 1.7);
    this.sun.castShadow = true;
    this.sun.shadow.mapSize.setScalar(1024);
    this.scene.add(sky, this.sun, this.sun.target);
  }

  addBodies(textures) {
    const { shapes, reach } = this.looks;
    this.roots = this.world.envs.map(() => new THREE.Group());
    this.scene.add(...this.roots);
    this.bodies = shapes.flatMap(shape => {
      const original = objectOf(shape, textures);
      return shape.envs.map(env => {
        const holder = new THREE.Group().add(original.clone());
        holder.userData = { env, shape };
        this.roots[env].add(holder);
        return holder;
      });
    });
    if (!shapes.some(shape => shape.isGround)) {
      const cell = 10 ** Math.floor(Math.log10(reach / 2));
      const lines = new THREE.GridHelper(100 * cell, 100, 0x9d93c9, 0xbfb9da);
      lines.quaternion.setFromUnitVectors(vector([0, 1, 0]), this.up);
      this.scene.add(lines);
    }
  }

  /** All environments, or only the chosen one. */
  showGrid(isGrid) {
    const [from, to] = isGrid ? this.looks.gridView : this.looks.view;
    this.isGrid = isGrid;
    this.roots.forEach((root, env) => {
      root.position.fromArray(isGrid ? this.looks.offsets[env] : [0, 0, 0]);
    });
    this.camera.position.fromArray(from);
    this.orbit.target.fromArray(to);
    this.anchor = null;
  }

  /** While a body `isHeld` the view stays, or the pointer would run away from it. */
  draw(isHeld) {
    if (!isHeld) this.follow();
    this.placeBodies();
    this.aim();
    this.renderer.render(this.scene, this.camera);
  }

  /** A device that cannot keep up gets fewer pixels, then no shadows, and then fewer still. */
  noteFrame(seconds) {
    const isSharp = this.resolution > 1, isSlow = seconds > (isSharp ? 1 / 20 : 1 / 8);
    this.slowFrames = isSlow ? this.slowFrames + 1 : 0;
    if (this.slowFrames < PATIENCE) return;
    if (isSharp) this.resolution = 1;
    else if (this.sun.castShadow) this.sun.castShadow = false;
    else this.resolution = 0.7;
    this.slowFrames = 0;
  }

  bodyPose(env, body) {
    const { physics } = this.world, [w, x, y, z] = physics.read("body_quat", env).subarray(4 * body);
    return [vector(physics.read("body_pos", env), 3 * body), new THREE.Quaternion(x, y, z, w)];
  }

  placeBodies() {
    this.roots.forEach((root, env) => root.visible = this.isGrid || env === this.env);
    for (const holder of this.bodies) {
      const { env, shape } = holder.userData;
      holder.visible = this.roots[env].visible && (!shape.isPlane || env === this.env);
      if (!holder.visible) continue;
      const [position, quaternion] = this.bodyPose(env, shape.body);
      holder.position.copy(position);
      holder.quaternion.copy(quaternion);
      if (shape.repeats) this.extend(holder.children[0], shape.repeats);
    }
  }

  /** Keeps an endless plane under the view, by whole repeats of its texture. */
  extend(plane, repeats) {
    const { x, y } = plane.worldToLocal(this.orbit.target.clone());
    const [u, v] = [x, y].map((along, k) =>
      repeats[k] ? Math.round(along * repeats[k]) / repeats[k] : along);
    for (const mesh of plane.children) mesh.position.set(u, v, 0);
  }

  follow() {
    if (this.followed === null) return void (this.anchor = null);
    const place = this.bodyPose(this.env, this.followed)[0].add(this.roots[this.env].position);
    if (!Number.isFinite(place.length())) return;
    this.anchor ??= this.isGrid ? place.clone() : this.orbit.target.clone();
    const shift = place.sub(this.anchor);
    shift.addScaledVector(this.up, -0.95 * shift.dot(this.up)); // or the view would bob
    for (const point of [this.anchor, this.camera.position, this.orbit.target]) point.add(shift);
  }

  aim() {
    const { camera, canvas, renderer, sun, looks, orbit: { target } } = this;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map(side =>
      Math.max(Math.round(side * this.resolution), 1));
    if (canvas.width !== width || canvas.height !== height) renderer.setSize(width, height, false);
    this.orbit.update();
    const distance = camera.position.distanceTo(target), scale = Math.max(distance, looks.reach);
    const slope = Math.tan(looks.fieldOfView / 2) * Math.max(height / width, 1);
    Object.assign(camera, {
      aspect: width / height, fov: 360 / Math.PI * Math.atan(slope),
      near: distance / 50, far: 12 * scale,
    }).updateProjectionMatrix();
    Object.assign(this.scene.fog, { near: 2 * scale, far: 9 * scale });
    sun.target.position.copy(target);
    sun.position.copy(target).addScaledVector(vector(looks.sun), 2 * scale);
    const half = 0.7 * scale;
    Object.assign(sun.shadow.camera, {
      left: -half, right: half, bottom: -half, top: half, near: 0, far: 4 * scale,
    }).updateProjectionMatrix();
    sun.shadow.normalBias = half / 300;
  }
}

/** Whether the CPU does the drawing, and so takes the time from the physics. */
function isSoftware() {
  const gl = document.createElement("canvas").getContext("webgl2");
  const info = gl?.getExtension("WEBGL_debug_renderer_info");
  return /swiftshader|llvmpipe|software/i.test(info && gl.getParameter(info.UNMASKED_RENDERER_WEBGL));
}
