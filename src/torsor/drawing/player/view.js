// The picture, and what every kind of page can do with it: orbit, select, follow, and choose what is shown.
//
// It draws a moment: `pose(frame)`, `read(key)` for the numbers under a recording's key, and perhaps `contacts`.

const MOST_FOLLOWED = 200; // in the list; any other can be clicked
const CLICK_TRAVEL = 5; // pixels that a pointer may move in a click
const PICK_REACH = { mouse: 3, other: 12 }; // pixels by which it may miss

class View {
  // `changed` is called when the picture needs drawing again.
  constructor(contents, changed) {
    const canvas = byId("stage"), posing = contents.kind === "posing";
    Object.assign(this, { contents, canvas, changed, selected: -1, switches: {} });
    this.renderer = new Renderer(canvas, contents.stage);
    this.camera = new Camera(canvas, contents.stage, changed);
    this.inspector = new Inspector(contents, posing ? "Holding torque" : "Motor torque");
    const { gl } = this.renderer, { names, joints } = contents.frames;
    this.solids = new Solids(gl, contents.solids);
    this.overlays = posing ? { collision: new Solids(gl, contents.collision), inertia: new Solids(gl, contents.inertia) } : {};
    this.marks = { axes: new Batch(gl, contents.arrow) };
    if (contents.contacts) Object.assign(this.marks, { forces: new Batch(gl, contents.arrow), points: new Batch(gl, contents.contacts.dot) });

    const drawn = [...new Set(contents.solids.parts.frames)].sort((a, b) => (b in joints) - (a in joints) || a - b);
    this.names = new Names(names, posing ? [...new Set([...drawn, ...names.keys()])] : drawn);
    const switches = posing
      ? { solids: ["Visuals", true], collision: ["Collision shapes"], inertia: ["Inertia boxes"], axes: ["Frames"], names: ["Link names"] }
      : { points: ["Contact points", true], forces: ["Forces", true], seeThrough: ["See through"], names: ["Names"] };
    for (const [key, [label, checked = false]] of Object.entries(switches)) {
      this.switches[key] = element("input", { type: "checkbox", checked, onchange: changed });
      byId("switches").append(element("label", {}, this.switches[key], ` ${label}`));
    }
    for (const frame of drawn.slice(0, MOST_FOLLOWED)) byId("follow").add(new Option(names[frame], frame));
    this.follow(contents.stage.follows ?? -1);
    byId("follow").onchange = ({ target }) => this.follow(Number(target.value));
    byId("follow-selected").onclick = () => this.follow(this.selected);
    byId("deselect").onclick = () => this.select(-1);
    this.watchClicks();
    new ResizeObserver(changed).observe(canvas);
  }

  watchClicks() {
    let press;
    this.canvas.addEventListener("pointerdown", (event) => {
      press = event.isPrimary && event.button === 0 ? { event, hit: this.pick(event) } : undefined;
      if (press?.hit && !event.shiftKey) this.onPress?.(press.hit, event);
    });
    this.canvas.addEventListener("pointermove", ({ clientX, clientY }) => {
      if (press && Math.hypot(clientX - press.event.clientX, clientY - press.event.clientY) > CLICK_TRAVEL) press = undefined;
    });
    this.canvas.addEventListener("pointerup", () => {
      if (press) this.select(press.hit?.frame ?? -1);
      press = undefined;
    });
  }

  // The frame under a pointer and the point of it that is seen there, in the world. What is behind glass comes first.
  pick({ offsetX, offsetY, pointerType }) {
    const { firstPicked = [], glassy = [] } = this.layers ?? {};
    let hit, least = PICK_REACH[pointerType] ?? PICK_REACH.other;
    for (const batches of [firstPicked, glassy]) {
      if (hit || !batches.length) continue;
      this.renderer.survey(this.camera, batches, (frame, x, y, point) => {
        const miss = Math.hypot(x - offsetX, y - offsetY);
        if (miss < least) [hit, least] = [{ frame, point }, miss];
      });
    }
    return hit;
  }

  select(frame) {
    this.selected = frame;
    if (frame >= 0) byId("panel").scrollTop = 0;
    this.changed();
  }

  // Keeps the middle of a frame's parts in the middle of the picture. With -1 the camera goes back to where it began.
  follow(frame) {
    const list = byId("follow");
    if (![...list.options].some(({ value }) => Number(value) === frame)) list.add(new Option(this.contents.frames.names[frame], frame));
    list.value = this.followed = frame;
    this.camera.panned = [0, 0, 0];
    this.changed();
  }

  draw(moment) {
    const { camera, contents, marks, selected } = this, on = (key) => this.switches[key]?.checked, known = [];
    const pose = (frame) => (known[frame] ??= moment.pose(frame));
    const middle = (frame) => toWorld(pose(frame), row(contents.frames.middles, 3, frame));
    if (!camera.held) camera.anchor = this.followed < 0 ? contents.stage.centre : middle(this.followed);

    const layers = (this.layers = { opaque: [], glassy: [], marks: [], firstPicked: [] }), { eye } = camera.view();
    const seeThrough = ["seeThrough", "collision", "inertia", "axes"].some(on);
    for (const [key, overlay] of Object.entries(this.overlays)) if (on(key)) overlay.place(layers, pose, { eye, selected });
    if (on("solids") ?? true) this.solids.place(layers, pose, { eye, selected, seeThrough });
    const instances = moment.contacts ? contactInstances(moment.contacts, contents.contacts.radius) : {};
    if (on("axes")) instances.axes = axisInstances(contents.frames.names.map((_, frame) => pose(frame)), contents.stage.radius / 7);
    for (const key of ["forces", "points", "axes"].filter(on)) {
      marks[key].place(instances[key]);
      layers.marks.push(marks[key]);
    }
    this.renderer.draw(camera, layers);
    this.names.show(on("names"));
    if (on("names")) this.names.place((frame) => camera.project(middle(frame)), (visit) => this.renderer.survey(camera, layers.firstPicked, visit));
    this.inspector.draw(selected, moment);
  }
}

// A function that has `draw(now)` called before the next picture, once however often it is asked.
function beforeNextPicture(draw) {
  let pending = 0;
  return () => {
    pending ||= requestAnimationFrame((now) => {
      pending = 0;
      draw(now);
    });
  };
}
