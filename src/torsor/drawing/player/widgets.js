// Elements, numbers as text, and the controls that take a number.

const byId = (id) => document.getElementById(id);

// Children that are text stay text.
function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function svgElement(tag, attributes) {
  const made = document.createElementNS(byId("lines").namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  return made;
}

function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

// With no more digits than it needs.
function shortText(x, digits = 4) {
  const rounded = Number(x.toPrecision(digits));
  return rounded && (Math.abs(rounded) < 1e-4 || Math.abs(rounded) >= 1e6) ? rounded.toExponential() : `${rounded}`;
}

// A measured value: four significant digits, and more from 100 up, as far as single precision goes.
function readingText(x) {
  const size = Math.abs(x);
  if (size === 0 || !Number.isFinite(x)) return `${x}`;
  if (size < 1e-3 || size >= 1e6) return x.toExponential(3);
  return size < 100 ? x.toPrecision(4) : size < 1e4 ? x.toFixed(2) : x.toFixed(0);
}

// Entries that are rounding errors beside the `whole` that they are part of show as 0.
function vectorText(entries, whole = entries, text = readingText) {
  const noise = 1e-12 * Math.hypot(...whole);
  return Array.from(entries, (x) => text(Math.abs(x) < noise ? 0 : x)).join(", ");
}

// NaN for what is no number. A decimal comma and a typeset minus sign are understood.
function parsedNumber(text) {
  const plain = text.trim().replace("−", "-").replace(",", ".");
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(plain) && Math.abs(plain) <= 1e12 ? Number(plain) : NaN;
}

// A box for a number. What is being typed is never replaced. Enter, or leaving it, calls `changed`; so does each key
// if it is `eager`. Escape takes the typing back.
class NumberBox {
  constructor(input, changed, eager) {
    Object.assign(this, { input, text: "", typing: false });
    Object.assign(input, { type: "text", className: "number", autocomplete: "off", spellcheck: false });
    const take = () => {
      const number = parsedNumber(input.value);
      input.ariaInvalid = Number.isNaN(number);
      if (!Number.isNaN(number)) changed(number);
      return !Number.isNaN(number);
    };
    const finish = () => Object.assign(this, { typing: false, clicked: false }).show(this.text);
    input.addEventListener("focus", () => input.select());
    input.addEventListener("mousedown", (event) => { // the first click selects it all, and a second places the caret
      if (this.clicked || this.typing) return;
      this.clicked = true;
      event.preventDefault();
      input.focus();
      input.select();
    });
    input.addEventListener("input", () => {
      this.typing = true;
      if (eager) take();
    });
    input.addEventListener("blur", () => {
      if (this.typing && !eager) take();
      finish();
    });
    input.addEventListener("keydown", ({ key }) => {
      if (key === "Escape" || (key === "Enter" && this.typing && take())) finish();
    });
  }

  show(text) {
    this.text = text;
    if (this.typing) return;
    this.input.ariaInvalid = false;
    if (this.input.value === text) return;
    this.input.value = text;
    if (document.activeElement === this.input) this.input.select();
  }
}

// A slider with a box beside it, which also takes numbers beyond the slider's ends.
class Slider {
  constructor(parent, { label, unit, lower, upper }, changed, eager) {
    const set = (value) => {
      this.show((this.given = value));
      changed(value);
    };
    this.range = element("input", { type: "range", min: lower, max: upper, step: "any", ariaLabel: label });
    const decimals = clamp(3 - Math.floor(Math.log10(upper - lower)), 0, 12);
    this.range.oninput = () => set(clamp(Number(this.range.valueAsNumber.toFixed(decimals)), lower, upper));
    this.box = new NumberBox(element("input", { ariaLabel: `${label} (${unit})` }), set, eager);
    const name = element("span", { className: "name", title: label }, label);
    this.row = element("div", { className: "slider" }, name, this.range, this.box.input, element("span", {}, unit));
    parent.append(this.row);
  }

  show(value) {
    this.range.value = value;
    this.box.show(shortText(value, value === this.given ? 15 : 5));
  }
}
