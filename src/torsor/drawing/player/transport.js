// The controls of time, and their keys. The player has `playing`, `play(playing)`, `seek(time)`, `step(forward)` and
// `setSpeed(factor)`. `interval` is the usual time between two rows.

class Transport {
  constructor(player, interval, eager) {
    this.player = player;
    this.decimals = 3;
    const whole = (x) => x > 0.5 && Math.abs(x - Math.round(x)) < 1e-6;
    while (this.decimals < 9 && interval * 10 ** this.decimals < 100 && !whole(interval * 10 ** this.decimals)) this.decimals++;
    byId("transport").hidden = false;
    byId("play").onclick = () => player.play(!player.playing);
    byId("step").onclick = () => player.step(true);
    byId("speed").onchange = ({ target }) => player.setSpeed(Number(target.value));
    byId("timeline").oninput = ({ target }) => player.seek(target.valueAsNumber);
    this.box = new NumberBox(byId("time"), (time) => player.seek(time), eager);
    byId("time").addEventListener("focus", () => player.play(false));

    // Space works a button or a checkbox only if the keyboard led to it, not if it was last clicked.
    addEventListener("pointerdown", () => (this.tabbed = false));
    addEventListener("keydown", (event) => this.press(event));
    addEventListener("keyup", (event) => this.takesSpace(event) && event.preventDefault());
  }

  takesSpace({ key, target }) {
    return key === " " && !(this.tabbed && target.matches("button, summary, select, [type=checkbox]"));
  }

  press(event) {
    const { key, target } = event, { player } = this;
    if (key === "Tab") this.tabbed = true;
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (this.takesSpace(event)) {
      if (target.matches(".number")) target.blur();
      if (!event.repeat) player.play(!player.playing);
    } else if (["ArrowLeft", "ArrowRight"].includes(key) && !target.matches("select, .number, .slider input")) {
      player.step(key === "ArrowRight");
    } else return;
    event.preventDefault();
  }

  draw(time, start, end) {
    setText(byId("play"), this.player.playing ? "Pause" : "Play");
    Object.assign(byId("timeline"), { min: start, max: end, value: time });
    this.box.show(time.toFixed(this.decimals));
    setText(byId("end"), `/ ${end.toFixed(this.decimals)} s`);
  }
}
