// Turns the shapes of looks.py into objects of three.js.
import { THREE } from "./three.min.js";

export async function textureOf(jpeg) {
  const texture = new THREE.Texture(await createImageBitmap(new Blob([jpeg])));
  texture.wrapS = texture.wrapT = THREE.RepeatWrapping;
  const settings = { colorSpace: THREE.SRGBColorSpace, anisotropy: 4, flipY: false };
  return Object.assign(texture, settings, { needsUpdate: true });
}

/** Its clones share its buffers. */
export function objectOf(shape, textures) {
  const group = new THREE.Group();
  group.applyMatrix4(new THREE.Matrix4().fromArray(shape.frame));
  for (const part of shape.meshes) {
    const geometry = new THREE.BufferGeometry()
      .setIndex(new THREE.BufferAttribute(part.faces, 1))
      .setAttribute("position", new THREE.BufferAttribute(part.vertices, 3))
      .setAttribute("normal", new THREE.BufferAttribute(part.normals, 3, true))
      .setAttribute("color", new THREE.BufferAttribute(part.colours, 3, true));
    if (part.uv) geometry.setAttribute("uv", new THREE.BufferAttribute(part.uv, 2));
    const [specular, shininess] = part.finish;
    const mesh = new THREE.Mesh(geometry, new THREE.MeshPhongMaterial({
      vertexColors: true,
      flatShading: shape.isGround, // or terrain would hide its ledges
      map: part.uv && textures[part.image],
      specular: new THREE.Color().setScalar(shape.isGround ? 0 : 0.06 * specular),
      shininess: 10 + 100 * shininess,
      opacity: part.opacity,
      transparent: part.opacity < 1,
      side: part.isOneSided ? THREE.FrontSide : THREE.DoubleSide,
    }));
    mesh.castShadow = !shape.isGround && part.opacity === 1;
    mesh.receiveShadow = shape.isGround || shape.body === 0;
    group.add(mesh);
  }
  return group;
}
