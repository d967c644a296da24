// The instances that draw a scenery, the contacts, and the axes of frames.

const GLASSY = 0.35; // the opacity of what is to be seen through
const SELECTED = [1, 0.85, 0.2], SELECTED_SHARE = 0.25;
const FORCE_COLOR = [0.86, 0.1, 0.25, 1], POINT_COLOR = [1, 0.8, 0.1, 1];
const AXES = [ // for x, y and z: the turn from z to it, and its colour
  [[0, Math.SQRT1_2, 0, Math.SQRT1_2], [0.9, 0.1, 0.1, 1]],
  [[-Math.SQRT1_2, 0, 0, Math.SQRT1_2], [0.1, 0.7, 0.1, 1]],
  [[0, 0, 0, 1], [0.1, 0.2, 0.95, 1]],
];

class Solids {
  constructor(gl, { parts, meshes }) {
    const groups = new Map();
    parts.meshes.forEach((mesh, k) => {
      const glassy = parts.colors[4 * k + 3] < 1, key = `${mesh} ${glassy}`;
      if (!groups.has(key)) groups.set(key, { batch: new Batch(gl, meshes[mesh]), glassy, members: [] });
      groups.get(key).members.push(k);
    });
    Object.assign(this, { parts, groups: [...groups.values()] });
  }

  // Places the parts where `pose(frame)` says, and adds their batches to the renderer's layers.
  place(layers, pose, { eye, selected, seeThrough }) {
    const { frames, poses, scales, colors } = this.parts;
    const farness = ([position]) => Math.hypot(...add(position, eye, -1));
    for (const { batch, glassy, members } of this.groups) {
      const instances = members.map((k) => {
        const carrier = pose(frames[k]), own = row(poses, 7, k), given = row(colors, 4, k);
        const color = add(given, add(SELECTED, given, -1), frames[k] === selected ? SELECTED_SHARE : 0);
        color.push(Math.min(given[3], seeThrough ? GLASSY : 1));
        return [toWorld(carrier, own), product(carrier[1], own.subarray(3)), row(scales, 3, k), color, [frames[k]]];
      });
      batch.place(glassy || seeThrough ? instances.sort((a, b) => farness(b) - farness(a)) : instances);
      layers[glassy || seeThrough ? "glassy" : "opaque"].push(batch);
      if (!glassy) layers.firstPicked.push(batch);
    }
  }
}

// `arrows` has packed poses and scales, of which those from `start` to `stop` are meant.
function contactInstances({ arrows, start, stop }, radius) {
  const forces = [], points = [];
  for (let k = start; k < stop; k++) {
    const pose = poseAt(arrows, k), [width, length] = row(arrows.scales, 2, k);
    forces.push([...pose, [width, width, length], FORCE_COLOR]);
    points.push([...pose, [radius, radius, radius], POINT_COLOR]);
  }
  return { forces, points };
}

function axisInstances(poses, length) {
  const scale = [0.07 * length, 0.07 * length, length];
  return poses.flatMap(([position, turn]) => AXES.map(([own, color]) => [position, product(turn, own), scale, color]));
}
