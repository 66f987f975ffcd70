// Reads what packing.py wrote.

const ARRAY_TYPES = {
  float32: Float32Array, float64: Float64Array, int8: Int8Array, int32: Int32Array,
  uint8: Uint8Array, uint16: Uint16Array, uint32: Uint32Array,
};

export async function unpack(base64) {
  const letters = atob(base64), zipped = new Uint8Array(letters.length);
  for (let k = 0; k < letters.length; k++) zipped[k] = letters.charCodeAt(k);
  const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
  const buffer = await new Response(stream).arrayBuffer(), end = buffer.byteLength - 4;
  const length = new DataView(buffer).getUint32(end, true);
  const text = new TextDecoder().decode(new Uint8Array(buffer, end - length, length));
  return JSON.parse(text, (_, value) =>
    value?.dtype ? new ARRAY_TYPES[value.dtype](buffer, value.offset, value.size) : value);
}
