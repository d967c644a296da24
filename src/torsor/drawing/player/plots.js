// Curves against time, each with its value at a cursor that can be dragged.

const CURVE_COLORS = ["#2673bf", "#d9690a", "#2f9151", "#c43546", "#8760b3", "#0b8f9c", "#8c6239", "#cc4ba5", "#7a8500", "#4a5565"];
const MARGIN = { left: 50, right: 8, top: 8, bottom: 20 };
const SPIKY = 30; // a peak this many times the usual value makes the axis logarithmic
const DASH = 7; // pixels, where curves lie on each other
const OPEN_PLOTS = 3;

const curveColor = (k) => CURVE_COLORS[k % CURVE_COLORS.length];

// Round numbers, about `count` of them.
function evenTicks(low, high, count) {
  const power = 10 ** Math.floor(Math.log10((high - low) / count));
  const step = power * [1, 2, 5, 10].find((times) => (high - low) / (times * power) <= 1.4 * count);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step + 1e-9) - first + 1 || 0 }, (_, k) => (first + k) * step);
}

// The ticks of the axis of values, and the share of its height at which a value lies.
function valueAxis(curves) {
  const values = Float32Array.from(curves.flatMap((curve) => [...curve.low, ...curve.high])).filter(Number.isFinite).sort();
  const least = values[0] ?? 0, most = values.at(-1) ?? 0, positive = values.filter((x) => x > 0);
  const usual = Math.max(positive[positive.length >> 1], most * 1e-9);
  if (least === 0 && most > SPIKY * usual) {
    const first = Math.floor(Math.log10(usual)), decades = Math.log10(most) - first, stride = Math.ceil(decades / 4);
    const height = (x) => Math.asinh((3 * x) / 10 ** first); // linear near zero, where a logarithm has no value
    const ticks = Array.from({ length: Math.floor(decades / stride) + 1 }, (_, k) => 10 ** (first + k * stride));
    return { ticks: [0, ...ticks], share: (x) => height(x) / height(1.3 * most) };
  }
  const pad = Math.max(0.05 * (most - least), 1e-4 * Math.abs(most)) || 1;
  const low = least === 0 ? 0 : least - pad, high = most + pad;
  return { ticks: evenTicks(low, high, 4), share: (x) => (x - low) / (high - low) };
}

class Plot {
  constructor(parent, open, seek) {
    Object.assign(this, { heading: element("span"), reading: element("span"), legend: element("ul"), canvas: element("canvas") });
    const summary = element("summary", {}, this.heading, this.reading);
    this.details = element("details", { className: "plot", open }, summary, this.legend, this.canvas);
    parent.append(this.details);
    const seekTo = ({ offsetX }) => {
      const share = (offsetX - this.x(this.start)) / (this.x(this.end) - this.x(this.start) || 1);
      seek(this.start + (this.end - this.start) * clamp(share, 0, 1));
    };
    this.canvas.onclick = seekTo; // not on touching it, which may be to scroll
    this.canvas.onpointermove = (event) => event.buttons && Math.abs(event.movementX) > Math.abs(event.movementY) && seekTo(event);
    new ResizeObserver(() => this.moment && this.draw(this.moment)).observe(this.canvas);
  }

  set(plot, start, end) {
    const names = (curves) => JSON.stringify(curves?.map((curve) => curve.name));
    if (names(plot.curves) !== names(this.curves)) {
      this.values = plot.curves.map(() => element("output"));
      const entry = ({ name }, k) => element("li", { style: `color: ${curveColor(k)}` }, element("span", { title: name }, `● ${name}`), this.values[k]);
      this.legend.replaceChildren(...plot.curves.map(entry));
    }
    Object.assign(this, plot, { start, end, kept: undefined });
    this.legend.hidden = !this.curves[0]?.name;
    this.canvas.hidden = !this.curves.length;
    setText(this.heading, this.title);
  }

  x(t) {
    return MARGIN.left + ((this.width - MARGIN.left - MARGIN.right) * (t - this.start)) / (this.end - this.start || 1);
  }

  y(value) {
    return MARGIN.top + (this.height - MARGIN.top - MARGIN.bottom) * (1 - this.axis.share(value));
  }

  // The axes and the curves, which change only with the data and the size of the canvas.
  backdrop() {
    const { width, height } = this.canvas;
    if (this.kept?.width === width && this.kept.height === height) return this.kept;
    Object.assign(this, { kept: element("canvas", { width, height }), axis: valueAxis(this.curves) });
    const pen = this.kept.getContext("2d"), left = this.x(this.start), right = this.x(this.end);
    pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(pen, { font: "10px system-ui, sans-serif", textBaseline: "middle", lineJoin: "round", lineWidth: 1.6 });
    const label = (text, x, y, textAlign) => Object.assign(pen, { fillStyle: "#66707e", textAlign }).fillText(text, x, y);
    for (const tick of this.axis.ticks) {
      label(shortText(tick, 7), left - 6, this.y(tick), "right");
      Object.assign(pen, { fillStyle: "#e6e9ee" }).fillRect(left, Math.round(this.y(tick)), right - left, 1);
    }
    for (const tick of evenTicks(this.start, this.end, Math.max(1, (right - left) / 70))) {
      label(`${shortText(tick, 7)} s`, Math.min(this.x(tick), right - 6), this.height - 9, "center");
    }
    const paths = this.curves.map((curve) => this.path(curve));
    paths.forEach((path, k) => Object.assign(pen, { strokeStyle: curveColor(k) }).stroke(path));
    for (const [k, dashes] of this.dashes(left, right)) {
      pen.save();
      pen.clip(dashes);
      Object.assign(pen, { strokeStyle: curveColor(k) }).stroke(paths[k]);
      pen.restore();
    }
    return this.kept;
  }

  path({ low, high }) {
    const path = new Path2D();
    let joined = true; // not across the time for which a ray meets nothing
    this.time.forEach((t, i) => {
      for (const value of low[i] < low[i - 1] ? [high[i], low[i]] : [low[i], high[i]]) {
        path[joined ? "lineTo" : "moveTo"](this.x(t), this.y(value));
        joined = Number.isFinite(value);
      }
    });
    return path;
  }

  // Curves that lie on each other take turns on top. For each that does, this gives the stripes in which it is its turn.
  dashes(left, right) {
    const dashes = new Map();
    for (let stripe = 0; left + DASH * stripe < right; stripe++) {
      const bin = indexAt(this.time, this.start + ((this.end - this.start) * DASH * (stripe + 0.5)) / (right - left));
      const heights = this.curves.map(({ high }) => this.y(high[bin]));
      heights.forEach((height, k) => {
        const twins = [...heights.keys()].filter((other) => Math.abs(heights[other] - height) < 2);
        if (twins.length < 2 || twins[stripe % twins.length] !== k) return;
        if (!dashes.has(k)) dashes.set(k, new Path2D());
        dashes.get(k).rect(left + DASH * stripe, 0, DASH, this.height);
      });
    }
    return dashes;
  }

  // The numbers are those recorded at the moment, not those of the thinned curves.
  draw(moment) {
    this.moment = moment;
    const texts = this.curves.map(({ key, column }) => readingText(column === null ? Math.hypot(...moment.read(key)) : moment.read(key)[column]));
    const reading = [this.legend.hidden ? texts[0] : "", this.unit].filter(Boolean).join(" ");
    setText(this.reading, texts.length ? reading && ` · ${reading}` : " · none");
    texts.forEach((text, k) => setText(this.values[k], text));
    if (!this.details.open || this.canvas.hidden) return;
    fitPixels(this.canvas);
    Object.assign(this, { width: this.canvas.clientWidth, height: this.canvas.clientHeight });
    const pen = this.canvas.getContext("2d"), scale = devicePixelRatio;
    pen.clearRect(0, 0, this.canvas.width, this.canvas.height);
    pen.drawImage(this.backdrop(), 0, 0);
    pen.fillStyle = "#232a34";
    pen.fillRect(scale * this.x(moment.time), scale * MARGIN.top, scale, scale * (this.height - MARGIN.top - MARGIN.bottom));
  }
}

class Plots {
  constructor(seek) {
    Object.assign(this, { seek, plots: [] });
  }

  // The same plots each time, with other curves and another span of time.
  set({ plots, start, end }) {
    plots.forEach((plot, k) => {
      if (!this.plots[k]) {
        const made = (this.plots[k] = new Plot(byId("plots"), k < OPEN_PLOTS, this.seek));
        made.details.ontoggle = () => made.moment && made.draw(made.moment);
      }
      this.plots[k].set(plot, start, end);
    });
  }

  draw(moment) {
    for (const plot of this.plots) plot.draw(moment);
  }
}
