// Vectors, quaternions (x, y, z, w), and 4x4 matrices by columns.

const clamp = (x, low, high) => Math.min(Math.max(x, low), high);
const add = (a, b, times = 1) => [a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2]];
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const cross = (a, b) => [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];

function unit(entries) {
  const length = Math.hypot(...entries) || 1;
  return Array.from(entries, (x) => x / length);
}

const rotate = (q, p) => add(p, cross(q, add(cross(q, p), p, q[3])), 2);

// From a frame with this pose to the world, and back.
const toWorld = ([position, turn], point) => add(position, rotate(turn, point));
const toFrame = ([position, [x, y, z, w]], point) => rotate([-x, -y, -z, w], add(point, position, -1));

function product(a, b) {
  const [x, y, z] = add(add(cross(a, b), a, b[3]), b, a[3]);
  return [x, y, z, a[3] * b[3] - dot(a, b)];
}

// Between two rotations, by the shorter way.
function blend(from, to, share) {
  const a = unit(from), b = unit(to);
  const side = dot(a, b) + a[3] * b[3] < 0 ? -share : share;
  return unit(a.map((x, i) => (1 - share) * x + side * b[i]));
}

// The axes of an eye that has `back` behind it and z above.
function eyeAxes(back) {
  const right = unit(cross([0, 0, 1], back));
  return [right, cross(back, right), back];
}

// The matrix with these four rows, each of which is `scale * axis · (p - eye) + offset`.
function projection(eye, rows) {
  const entries = rows.map(([axis, scale, offset]) => [...axis.map((x) => scale * x), offset - scale * dot(axis, eye)]);
  return [0, 1, 2, 3].flatMap((column) => entries.map((line) => line[column]));
}

function perspective(eye, back, fieldOfView, aspect, near, far) {
  const [right, up] = eyeAxes(back);
  const focal = Math.min(aspect, 1) / Math.tan(fieldOfView / 2); // the field of view spans the shorter side
  const depth = [back, (far + near) / (near - far), (2 * far * near) / (near - far)];
  return projection(eye, [[right, focal / aspect, 0], [up, focal, 0], depth, [back, -1, 0]]);
}

function orthographic(centre, back, halfWidth, halfDepth) {
  const [right, up] = eyeAxes(back);
  return projection(centre, [[right, 1 / halfWidth, 0], [up, 1 / halfWidth, 0], [back, -1 / halfDepth, 0], [back, 0, 1]]);
}
