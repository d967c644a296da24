// The card of the body or link that was clicked.

const JOINT_UNITS = { // of its position, its velocity and its effort
  revolute: ["rad", "rad/s", "N m"],
  continuous: ["rad", "rad/s", "N m"],
  prismatic: ["m", "m/s", "N"],
  spherical: ["(x, y, z, w)", "rad/s", "N m"],
  planar: ["m, rad", "m/s, rad/s", "N, N m"],
  floating: ["m, (x, y, z, w)", "rad/s, m/s", "N m, N"],
};

const constantText = (entries, whole = entries) => vectorText(entries, whole, (x) => shortText(x, 6));

class Inspector {
  // `effort` is what a joint's `tau` means here. Without `gravity`, in m/s², no weight is shown.
  constructor({ frames, gravity }, effort) {
    Object.assign(this, { frames, gravity, effort, labels: "" });
  }

  draw(frame, moment) {
    byId("inspector").hidden = frame < 0;
    if (frame < 0) return;
    const rows = [...this.massRows(frame), ...this.stateRows(frame, moment), ...this.jointRows(this.frames.joints[frame], moment)];
    const labels = rows.map(([label]) => label).join();
    if (labels !== this.labels) byId("facts").replaceChildren(...rows.flatMap(([label]) => [element("dt", {}, label), element("dd")]));
    this.labels = labels;
    setText(byId("selected"), this.frames.names[frame]);
    byId("facts").querySelectorAll("dd").forEach((cell, k) => setText(cell, rows[k][1]));
  }

  *massRows(frame) {
    if (!this.frames.masses) return yield ["Mass", "not in this recording; simulate its scene again"];
    const [mass, ...rest] = row(this.frames.masses, 10, frame), inertia = rest.slice(3);
    if (!mass && !this.frames.joints[frame]) return yield ["Mass", "none; it is fixed"];
    yield ["Mass", `${shortText(mass, 6)} kg`];
    if (!mass && !inertia.some(Boolean)) return;
    yield ["Centre of mass", `${constantText(rest.slice(0, 3))} m`];
    yield ["Ixx, Iyy, Izz", `${constantText(inertia.slice(0, 3))} kg m²`];
    yield ["Ixy, Ixz, Iyz", `${constantText(inertia.slice(3), inertia)} kg m²`];
    if (this.gravity) yield ["Weight", `${readingText(mass * this.gravity)} N`];
  }

  *stateRows(frame, { read, pull }) {
    const name = this.frames.names[frame];
    for (const [label, force] of [["Contact force", read(`${name}/contact_force`)], ["Pull", pull?.frame === frame && pull.force]]) {
      if (force) yield [label, `${readingText(Math.hypot(...force))} N (${vectorText(force)})`];
    }
    if (this.frames.joints[frame]) return;
    for (const [label, key, unit] of [["Position", "position", "m"], ["Velocity", "velocity", "m/s"]]) {
      if (read(`${name}/${key}`)) yield [label, `${vectorText(read(`${name}/${key}`))} ${unit}`];
    }
  }

  *jointRows(joint, { read }) {
    if (!joint) return;
    const units = JOINT_UNITS[joint.kind];
    yield ["Joint", joint.parent === undefined ? `none; a ${joint.kind}` : `${joint.name}, ${joint.kind}, on ${joint.parent}`];
    if (joint.axis) yield ["Axis", constantText(joint.axis)];
    if (joint.mimic) yield ["Mimics", `${shortText(joint.mimic[1], 6)} × ${joint.mimic[0]} + ${shortText(joint.mimic[2], 6)}`];
    if ("lower" in joint || "upper" in joint) {
      yield ["Limits", `${shortText(joint.lower ?? -Infinity, 6)} to ${shortText(joint.upper ?? Infinity, 6)} ${units[0]}`];
    }
    if (!joint.q) return;
    const rows = [["Joint position", "q", joint.q], ["Joint velocity", "v", joint.v], [this.effort, "tau", joint.v]];
    for (const [k, [label, key, columns]] of rows.entries()) {
      const all = read(joint.robot + key), limit = key === "tau" && joint.effort ? ` of ${shortText(joint.effort, 6)}` : "";
      if (all) yield [label, `${vectorText(all.subarray(...columns), all)}${limit} ${units[k]}`];
    }
  }
}
