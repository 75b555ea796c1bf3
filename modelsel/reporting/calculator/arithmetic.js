// Carries out a program of NumPy's functions, on numbers and nested arrays of them.

const depth = (x) => (Array.isArray(x) ? 1 + depth(x[0]) : 0);
const sum = (x) => [x].flat(9).reduce((total, each) => total + each, 0);

// As in NumPy, an operand with fewer axes is repeated along the first ones.
function broadcast(apply, operands) {
  const most = Math.max(...operands.map(depth));
  if (most === 0) return Number(apply(...operands));
  const at = (index) => operands.map((x) => (depth(x) === most ? x[index] : x));
  return operands.find((x) => depth(x) === most).map((_, index) => broadcast(apply, at(index)));
}

// The normal distribution: by its series near the middle, and a continued fraction in the tails.
function ndtr(x) {
  const size = Math.abs(x);
  let ratio = 0;
  for (let k = 200; k > 0; k--) {
    ratio = size < 2 ? 1 + (ratio * x * x) / (2 * k + 1) : k / (size + ratio);
  }
  const density = Math.exp((-x * x) / 2) / Math.sqrt(2 * Math.PI);
  if (size < 2) return 0.5 + density * x * ratio;
  return x < 0 ? density / (size + ratio) : 1 - density / (size + ratio);
}

function ndtri(chance) {
  if (!(chance > 0 && chance < 1)) return Math.log(chance / (1 - chance));
  if (chance > 0.5) return -ndtri(1 - chance);
  let x = -20;
  for (let step = 10; step > 1e-17; step /= 2) x += ndtr(x) < chance ? step : -step;
  return x;
}

// The matrix is positive definite, so it needs no pivots.
function solve(matrix, vector) {
  let rows = matrix.map((row, at) => [...row, vector[at]]);
  for (const at of vector.keys()) {
    const unit = rows[at].map((x) => x / rows[at][at]);
    rows = rows.map((row, other) =>
      other === at ? unit : row.map((x, k) => x - row[at] * unit[k]),
    );
  }
  return rows.map((row) => row.at(-1));
}

const remainder = (x, y) => (x % y !== 0 && x < 0 !== y < 0 ? (x % y) + y : x % y);
const dot = (x, y) => x.reduce((total, each, at) => total + each * y[at], 0);

const BY_NUMBER = {
  add: (x, y) => x + y,
  subtract: (x, y) => x - y,
  multiply: (x, y) => x * y,
  divide: (x, y) => x / y,
  power: (x, y) => x ** y,
  negative: (x) => -x,
  remainder,
  floor_divide: (x, y) => Math.round((x - remainder(x, y)) / y),
  absolute: Math.abs,
  minimum: Math.min,
  maximum: Math.max,
  less: (x, y) => x < y,
  less_equal: (x, y) => x <= y,
  greater: (x, y) => x > y,
  greater_equal: (x, y) => x >= y,
  equal: (x, y) => x === y,
  not_equal: (x, y) => x !== y,
  bitwise_and: (x, y) => x && y,
  bitwise_or: (x, y) => x || y,
  isnan: Number.isNaN,
  isfinite: Number.isFinite,
  where: (test, yes, no) => (test === 0 ? no : yes),
  expit: (x) => 1 / (1 + Math.exp(-x)),
  logit: (x) => Math.log(x / (1 - x)),
  ndtr,
  ndtri,
};

const BY_ARRAY = {
  sum,
  solve,
  hstack: (...parts) => parts.flat(9),
  take: (array, at) => array[at] ?? broadcast(() => Number.NaN, [array[0]]),
  argmax: (x) => x.indexOf(x.reduce((best, each) => Math.max(best, each))),
  outer: (x, y) => x.map((first) => y.map((second) => first * second)),
  matmul: (x, y) =>
    depth(y) === 1
      ? x.map((row) => dot(row, y))
      : y[0].map((_, column) => x.reduce((total, each, at) => total + each * y[at][column], 0)),
  cumprod(x) {
    const products = [];
    for (const each of x) products.push(each * (products.at(-1) ?? 1));
    return products;
  },
};

// Gives a function from a step's number to its value, for these values of the fields.
export function evaluator(steps, fields) {
  const known = new Map();
  function workOut([operation, ...given]) {
    if (operation === "field") return fields[given[0]];
    if (operation === "constant") return given[0];
    if (operation in BY_ARRAY) return BY_ARRAY[operation](...given.map(valueAt));
    const apply = BY_NUMBER[operation] ?? Math[operation.replace(/^arc/, "a")];
    return broadcast(apply, given.map(valueAt));
  }
  function valueAt(step) {
    if (!known.has(step)) known.set(step, workOut(steps[step]));
    return known.get(step);
  }
  return valueAt;
}
