// A camera that orbits a target, by mouse or by touch. The target is `anchor`, plus what was panned.

const RADIANS_A_PIXEL = 0.006;

class Camera {
  constructor(canvas, stage, changed) {
    Object.assign(this, { canvas, stage, anchor: stage.centre, held: false }); // it is held while a body is pulled
    this.reset();
    const pointers = new Map();
    const on = (name, act) => canvas.addEventListener(name, (event) => act(event) && changed(), { passive: false });
    on("pointerdown", (event) => {
      pointers.set(event.pointerId, event);
      canvas.setPointerCapture(event.pointerId);
    });
    on("lostpointercapture", (event) => pointers.delete(event.pointerId));
    on("contextmenu", (event) => event.preventDefault());
    on("dblclick", () => this.reset());
    on("wheel", (event) => {
      event.preventDefault();
      return this.zoom(Math.exp(event.deltaY * (event.deltaMode ? 0.04 : 0.0012)));
    });
    on("pointermove", (event) => {
      const last = pointers.get(event.pointerId);
      if (!last || this.held) return false;
      pointers.set(event.pointerId, event);
      const dx = event.clientX - last.clientX, dy = event.clientY - last.clientY;
      const other = [...pointers.values()].find((each) => each !== event);
      if (!other) return event.buttons > 1 || event.shiftKey ? this.pan(dx, dy) : this.orbit(dx, dy);
      const apart = (each) => Math.hypot(each.clientX - other.clientX, each.clientY - other.clientY) || 1;
      return this.pan(dx / 2, dy / 2).zoom(apart(last) / apart(event));
    });
  }

  reset() {
    const [x, y, z] = add(this.stage.camera, this.stage.centre, -1);
    const direction = { azimuth: Math.atan2(y, x), elevation: Math.atan2(z, Math.hypot(x, y)) };
    return Object.assign(this, direction, { distance: Math.hypot(x, y, z), panned: [0, 0, 0] });
  }

  orbit(dx, dy) {
    this.azimuth -= RADIANS_A_PIXEL * dx;
    this.elevation = clamp(this.elevation + RADIANS_A_PIXEL * dy, -1.55, 1.55);
    return this;
  }

  pan(dx, dy) {
    const { right, up } = this.view(), metres = this.distance / this.focalLength();
    this.panned = add(add(this.panned, right, -metres * dx), up, metres * dy);
    return this;
  }

  zoom(factor) {
    this.distance = clamp(this.distance * factor, this.stage.radius / 100, 1000 * this.stage.radius);
    return this;
  }

  view() {
    const { canvas, stage, distance } = this, level = Math.cos(this.elevation), target = add(this.anchor, this.panned);
    const back = [level * Math.cos(this.azimuth), level * Math.sin(this.azimuth), Math.sin(this.elevation)];
    const [right, up] = eyeAxes(back), eye = add(target, back, distance), horizon = 4 * Math.max(distance, stage.range);
    const aspect = (canvas.clientWidth || 1) / (canvas.clientHeight || 1);
    const projection = perspective(eye, back, stage.fieldOfView, aspect, distance / 30, 40 * horizon);
    return { eye, target, right, up, back, distance, horizon, projection };
  }

  // In CSS pixels.
  focalLength() {
    return Math.min(this.canvas.clientWidth, this.canvas.clientHeight) / 2 / Math.tan(this.stage.fieldOfView / 2);
  }

  // Where a point is on the canvas, and how far it is in front of the eye.
  project(point) {
    const { eye, right, up, back } = this.view(), away = add(point, eye, -1), depth = -dot(away, back);
    const scale = this.focalLength() / depth, { clientWidth, clientHeight } = this.canvas;
    return { x: clientWidth / 2 + scale * dot(away, right), y: clientHeight / 2 - scale * dot(away, up), depth };
  }

  unproject({ x, y, depth }) {
    const { eye, right, up, back } = this.view(), scale = depth / this.focalLength(), { clientWidth, clientHeight } = this.canvas;
    return add(add(add(eye, back, -depth), right, scale * (x - clientWidth / 2)), up, scale * (clientHeight / 2 - y));
  }
}
