// A simulation that runs on the server: its sliders, its plots, and pulling a body with the pointer.

const ROOMY_PANEL = 400; // pixels. In a lower one the sliders start folded, or they would hide the plots

class Live {
  constructor(contents) {
    Object.assign(this, { contents, playing: true, redraw: beforeNextPicture(() => this.draw()) });
    this.view = Object.assign(new View(contents, this.redraw), { onPress: (hit, event) => this.grab(hit, event) });
    this.transport = new Transport(this, contents.dt, false);
    this.plots = new Plots((time) => this.seek(Math.min(time, this.connection.state.end)));
    this.connection = new Connection(contents.token, (state, current) => this.receive(state, current));
    const set = (slider) => (value) => this.connection.send({ type: "set", slider, value });
    this.sliders = contents.sliders.map((slider, k) => new Slider(byId("sliders"), slider, set(k), false));
    Object.assign(byId("controls"), { hidden: !this.sliders.length, open: byId("panel").clientHeight > ROOMY_PANEL });
    byId("reset").hidden = byId("save").hidden = false;
    byId("reset").onclick = () => this.connection.send({ type: "reset" });
    this.view.canvas.addEventListener("pointermove", (event) => this.pull(event));
    this.view.canvas.addEventListener("lostpointercapture", () => this.release());
    this.view.canvas.addEventListener("pointerdown", (event) => event.isPrimary || this.release()); // a pinch
  }

  play(playing) {
    this.playing = playing;
    this.connection.send({ type: "play", playing });
  }

  seek(time) {
    this.playing = false;
    this.connection.send({ type: "seek", time });
  }

  step(forward) {
    this.playing = false;
    this.connection.send({ type: "step", forward });
  }

  setSpeed(factor) {
    this.connection.send({ type: "speed", factor });
  }

  receive(state, current) {
    this.moment = momentOf(state, this.contents.layout);
    if (state.plots) this.plots.set(state.plots);
    if (current) {
      this.playing = state.running;
      this.sliders.forEach((slider, k) => slider.show(state.sliders[k]));
      if (this.speed !== state.speed) byId("speed").value = this.speed = state.speed;
    }
    this.redraw();
  }

  // While it is paused, or on what cannot move, a drag orbits.
  grab({ frame, point }, event) {
    if (!this.playing || !this.contents.movable[frame]) return;
    const { camera } = this.view;
    this.grabbed = { frame, point: toFrame(this.drawn.pose(frame), point), depth: camera.project(point).depth, event };
    camera.held = true;
  }

  // The target is under the pointer, as far from the eye as the point was when it was grabbed.
  pull({ offsetX: x, offsetY: y, clientX, clientY }) {
    if (!this.grabbed) return;
    const { frame, point, depth, event } = this.grabbed;
    if (!this.connection.drag) {
      if (Math.hypot(clientX - event.clientX, clientY - event.clientY) <= CLICK_TRAVEL) return;
      this.view.select(frame);
    }
    this.connection.setDrag({ frame, point, target: this.view.camera.unproject({ x, y, depth }) });
    this.redraw();
  }

  release() {
    this.grabbed = undefined;
    this.view.camera.held = false;
    this.connection.setDrag(null);
    this.redraw();
  }

  draw() {
    const { moment, view, connection: { drag, state } } = this;
    if (!moment) return;
    view.draw((this.drawn = moment));
    this.plots.draw(moment);
    this.transport.draw(moment.time, 0, state.end);
    const ends = drag ? [toWorld(moment.pose(drag.frame), drag.point), drag.target].map((point) => view.camera.project(point)) : [];
    byId("spring").setAttribute("points", ends.map(({ x, y }) => `${x},${y}`).join(" "));
  }
}
