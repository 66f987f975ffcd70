// Runs what program.py recorded. It knows NumPy's functions by the names in this table.

const NUMPY = {
  add: (a, b) => a + b, subtract: (a, b) => a - b, multiply: (a, b) => a * b,
  divide: (a, b) => a / b, floor_divide: (a, b) => Math.floor(a / b),
  remainder: (a, b) => a - b * Math.floor(a / b), power: Math.pow,
  negative: a => -a, positive: a => a, conjugate: a => a, square: a => a * a,
  reciprocal: a => 1 / a, absolute: Math.abs, sign: Math.sign, sqrt: Math.sqrt, hypot: Math.hypot,
  exp: Math.exp, expm1: Math.expm1, log: Math.log, log1p: Math.log1p, tanh: Math.tanh,
  sin: Math.sin, cos: Math.cos, tan: Math.tan,
  arcsin: Math.asin, arccos: Math.acos, arctan: Math.atan, arctan2: Math.atan2,
  floor: Math.floor, ceil: Math.ceil, trunc: Math.trunc,
  rint: a => Math.round(a) - (a - Math.floor(a) === 0.5 && Math.round(a) % 2 !== 0),
  minimum: Math.min, maximum: Math.max, clip: (a, low, high) => Math.min(Math.max(a, low), high),
  fmin: (a, b) => a < b || isNaN(b) ? a : b, fmax: (a, b) => a > b || isNaN(b) ? a : b,
  less: (a, b) => a < b, less_equal: (a, b) => a <= b, equal: (a, b) => a === b,
  greater: (a, b) => a > b, greater_equal: (a, b) => a >= b, not_equal: (a, b) => a !== b,
  logical_and: (a, b) => !!(a && b), logical_or: (a, b) => !!(a || b), logical_not: a => !a,
  bitwise_and: (a, b) => a & b, bitwise_or: (a, b) => a | b, bitwise_xor: (a, b) => a ^ b,
  isnan: isNaN, isfinite: isFinite, where: (flag, chosen, other) => (flag ? chosen : other),
};

export class Program {
  constructor({ start, tables, registers }) {
    const values = new Float64Array(registers);
    Object.assign(this, { start, values });
    this.own = {
      constant: (_, text) => Number(text),
      lookUp: (_, table, cell) => tables[table][values[cell]],
      multiplyRow(first, table, ...row) {
        const weights = tables[table], factors = row.map(register => values[register]);
        for (let cell = 0, out = first; cell < weights.length; out++) {
          let sum = 0;
          for (const factor of factors) sum += factor * weights[cell++];
          values[out] = sum;
        }
        return values[first];
      },
    };
  }

  /** `effects` has the other instructions. Each gets its register, and then its operands. */
  run(effects) {
    const { values } = this, others = { ...this.own, ...effects };
    for (let part = this.start; part; part = part.ways?.[+Boolean(values[part.condition])]) {
      for (const instruction of part.instructions) {
        const [name, out, ...operands] = instruction, pure = NUMPY[name];
        values[out] = pure ? pure(...operands.map(k => values[k])) : others[name](out, ...operands);
      }
    }
  }
}
