// A robot with a slider for each coordinate. Under each is the torque that holds it, as a share of its effort limit.

class Posing {
  constructor(contents) {
    const redraw = beforeNextPicture(() => this.moment && this.view.draw(this.moment));
    this.view = new View(contents, redraw);
    const connection = new Connection(contents.token, (state, current) => {
      this.moment = momentOf(state, contents.layout);
      contents.sliders.forEach((slider, k) => {
        if (current) sliders[k].show(state.sliders[k]);
        fillGauge(gauges[k], slider, state.sliders[k], this.moment.read("tau")[slider.entry]);
      });
      redraw();
    });
    const set = (slider) => (value) => connection.send({ type: "set", slider, value });
    const sliders = contents.sliders.map((slider, k) => new Slider(byId("sliders"), slider, set(k), true));
    const gauges = sliders.map((slider) => slider.row.appendChild(element("output", { className: "gauge" })));
    const reset = element("button", { type: "button", onclick: () => connection.send({ type: "reset" }) }, "Reset");
    byId("sliders").append(reset);
    Object.assign(byId("controls"), { hidden: false }).firstElementChild.textContent = "Joints, and the torques that hold them";
  }
}

// A bar that is full, and turns red, at the effort limit.
function fillGauge(gauge, { limits, effortUnit }, position, torque) {
  const share = Math.min(Math.abs(torque) / (limits.effort ?? Infinity), 1);
  const outside = position < limits.lower || position > limits.upper ? "outside its limits · " : "";
  setText(gauge, `${outside}${shortText(Number(torque.toFixed(4)))}${limits.effort ? ` of ${shortText(limits.effort, 6)}` : ""} ${effortUnit}`);
  gauge.style.background = `linear-gradient(to right, ${share === 1 ? "#f3a0a8" : "#fbd3ae"} ${100 * share}%, #f1f3f5 0)`;
}
