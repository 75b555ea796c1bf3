// Reads the form, and shows the answers. The page puts arithmetic.js before it, in one script.

const DAY = 86_400_000;
const MOST_BARS = 10;
const NO_NUMBERS = ["NaN", "Infinity", "-Infinity"];
const find = (selector, within = document) => within.querySelector(selector);
const all = (selector) => [...document.querySelectorAll(selector)];
const revive = (_, value) => (NO_NUMBERS.includes(value) ? Number(value) : value);
const { steps, fields, answers } = JSON.parse(find("#program").textContent, revive);
const inputs = all("form [name]");
const cards = all(".answer");
const explained = find("#explained");
const nameOf = (at) => find(".name", inputs[at].labels[0]).textContent;

const plain = (x) =>
  x.toLocaleString(
    "en",
    Math.abs(x) < 100 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 0 },
  );

function written(x, isShare) {
  if (!isShare) return plain(x);
  if (x > 0 && x < 0.001) return "<0.1%";
  if (x > 0.999 && x < 1) return ">99.9%";
  return `${(100 * x).toFixed(1)}%`;
}

// A field's value, and why what was typed is none.
function read(input) {
  const text = input.value.trim().replace("\u2212", "-");
  if (input.validity.badInput) return [Number.NaN, "Finish the date."];
  if (text === "") return [Number.NaN, ""];
  if (input.type === "date") return [input.valueAsNumber / DAY, ""];
  if (/^[+-]?[1-9]\d{0,2},\d{3}$/.test(text)) {
    return [Number.NaN, `Write ${text.replace(",", "")} or ${text.replace(",", ".")}.`];
  }
  const isNumber = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?$/i.test(text);
  return isNumber ? [Number(text.replace(",", ".")), ""] : [Number.NaN, "Enter a number."];
}

function asTyped(at, value) {
  return inputs[at].type === "date" ? new Date(value * DAY).toISOString().slice(0, 10) : `${value}`;
}

function spelt(at, value, isOption = inputs[at].options) {
  if (isOption) return inputs[at].options[value + 1].text;
  return inputs[at].type === "date" ? asTyped(at, value) : plain(value);
}

const isOutside = (at, value) => value < fields[at].low || value > fields[at].high;

function remark(at, [value, fault], valueAt, isStarted) {
  const { filled, isText } = fields[at];
  const isFilled = isStarted && Number.isNaN(value) && filled !== null;
  let [tone, text] = ["fault", fault];
  if (!fault && isOutside(at, value))
    [tone, text] = ["caution", "Outside the usual range: check it."];
  else if (!fault && isFilled)
    [tone, text] = ["filled", `Taken as ${spelt(at, valueAt(filled), isText)}.`];
  inputs[at].setAttribute("aria-invalid", Boolean(fault));
  inputs[at].closest(".field").dataset.tone = text && tone;
  find(`#remark${at}`).textContent = text;
}

function showAnswer(card, { estimate, limits, range, isShare }, valueAt) {
  const value = valueAt(estimate);
  find("output", card).value = Number.isNaN(value) ? "\u2013" : written(value, isShare);
  find("output", card).dataset.value = value;
  card.style.setProperty("--at", value);
  for (const [kind, ends] of Object.entries({ limits, range })) {
    const [low, high] = ends.map(valueAt);
    const line = find(`.${kind}`, card);
    line.hidden = Number.isNaN(value + low + high);
    Object.assign(line.dataset, { low, high });
    if (!line.hidden)
      find("b", line).textContent = `${written(low, isShare)} to ${written(high, isShare)}`;
  }
  const [low = value, high = value] = limits.map(valueAt);
  card.style.setProperty("--low", low);
  card.style.setProperty("--high", high);
  card.classList.toggle("known", !Number.isNaN(value));
}

// How far the answer would move back, were each value in turn the typical one.
function showDrivers({ estimate, isShare }, values, now) {
  const moves = values
    .map((_, at) => [at, now - evaluator(steps, values.with(at, fields[at].typical))(estimate)])
    .filter(([at, move]) => !Number.isNaN(values[at] + fields[at].typical + move))
    .sort((one, other) => Math.abs(other[1]) - Math.abs(one[1]))
    .slice(0, MOST_BARS);
  const longest = Math.max(isShare ? 0.02 : 0, Math.abs(moves[0]?.[1] ?? 0)) || 1;
  const bars = moves.map(([at, move]) => {
    const bar = find("#bar").content.firstElementChild.cloneNode(true);
    const size = isShare ? (100 * Math.abs(move)).toFixed(1) : plain(Math.abs(move));
    const sign = Number(size) === 0 ? "" : move > 0 ? "+" : "\u2212";
    const isTypical = values[at] === fields[at].typical;
    find(".name", bar).textContent = nameOf(at);
    find("small", bar).textContent =
      spelt(at, values[at]) +
      (isTypical ? " (typical)" : `, against ${spelt(at, fields[at].typical)}`);
    find(".move", bar).textContent = sign + size;
    bar.className = move > 0 ? "up" : "down";
    bar.style.setProperty("--size", Math.abs(move) / longest);
    return bar;
  });
  find("#bars").replaceChildren(...bars);
  find("#drivers").hidden = bars.length === 0;
}

function verdict(readings, estimates) {
  const named = (test) =>
    readings.flatMap((reading, at) => (test(...reading, at) ? [nameOf(at)] : []));
  const list = (names) => new Intl.ListFormat("en-GB").format(names);
  const faulty = named((_, fault) => fault);
  const blank = named((value) => Number.isNaN(value));
  const needed = named((value, _, at) => Number.isNaN(value) && fields[at].filled === null);
  const outside = named((value, _, at) => isOutside(at, value));
  if (faulty.length) return ["fault", `Correct ${list(faulty)}.`];
  if (blank.length === readings.length) return ["", "No value is entered yet."];
  if (estimates.every(Number.isNaN)) {
    return needed.length
      ? ["", `Still needed: ${list(needed)}.`]
      : ["fault", "The model has no prediction for these values."];
  }
  const said = [];
  if (outside.length)
    said.push(`Outside the usual range: ${list(outside)}. The model may not hold here.`);
  if (estimates.some((x, at) => answers[at].isShare && (x < 0 || x > 1)))
    said.push("This is no possible probability: the model does not hold here.");
  if (blank.length)
    said.push(`Not entered: ${list(blank)}. The prediction is less sure than it looks.`);
  return ["caution", said.join(" ")];
}

function update() {
  const readings = inputs.map(read);
  const values = readings.map(([value]) => value);
  const isReady = readings.every(([, fault]) => !fault) && !values.every(Number.isNaN);
  const valueAt = isReady ? evaluator(steps, values) : () => Number.NaN;
  const estimates = answers.map(({ estimate }) => valueAt(estimate));
  for (const [at, reading] of readings.entries()) remark(at, reading, valueAt, isReady);
  for (const [at, answer] of answers.entries()) showAnswer(cards[at], answer, valueAt);
  const largest = Math.max(estimates.indexOf(Math.max(...estimates)), 0);
  const chosen = explained?.value ? Number(explained.value) : largest;
  showDrivers(answers[chosen], values, estimates[chosen]);
  [find("#verdict").dataset.tone, find("#verdict").textContent] = verdict(readings, estimates);
  find("#peek span").textContent = find("h3", cards[chosen]).textContent;
  find("#peek b").textContent = find("output", cards[chosen]).value;
}

function setAll(choose) {
  for (const [at, input] of inputs.entries()) {
    const value = choose(fields[at]);
    input.value = Number.isNaN(value) ? "" : asTyped(at, value);
  }
  update();
}

document.addEventListener("input", update);
find("form").addEventListener("submit", (event) => event.preventDefault());
find("#typical").addEventListener("click", () => setAll(({ typical }) => typical));
find("#clear").addEventListener("click", () => setAll(() => Number.NaN));
update();
