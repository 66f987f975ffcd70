// The contacts of the last substep, under the keys of Python's get_contacts, with no padding.

export function contactsOf(physics, pairs, env) {
  const read = name => physics.read(`contact_${name}`, env);
  const triple = (name, start) => Array.from(read(name).subarray(start, start + 3));
  const found = {
    valid: [], link_a: [], link_b: [], position: [], normal: [], distance: [], force: [], depth: [],
  };
  for (let k = 0; k < read("count")[0]; k++) {
    const pair = read("pair")[k], run = pairs.first.findLastIndex(first => first <= pair);
    const row = pairs.start[run] + pair - pairs.first[run];
    const links = [pairs.link[run], pairs.partner[row]];
    const [link_a, link_b] = pairs.leads[row] ? links.reverse() : links;
    const distance = read("distance")[k], force = triple("wrench", k * pairs.axes);
    if (pairs.looksAhead && distance > pairs.margin[row] && !force.some(Boolean)) continue;
    const position = triple("pos", 3 * k), normal = triple("normal", 3 * k), depth = -distance;
    const contact = { valid: true, link_a, link_b, position, normal, distance, force, depth };
    for (const key in found) found[key].push(contact[key]);
  }
  return found;
}
