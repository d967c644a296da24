// The names of bodies and links in the picture. Each has a line to a dot on its part, and none covers another.

const MOST_NAMES = 200;
const NAME_GAP = 3; // pixels around a name
const NEAREST_NAME = 10, NAME_RINGS = 14; // pixels from a dot to the nearest place that is tried, and between further ones
const NAME_DIRECTIONS = [0, 6, 1, 11, 5, 7, 2, 10, 4, 8, 3, 9].map((k) => (k * Math.PI) / 6);

const overlap = (a, b) =>
  a.left < b.right + NAME_GAP && b.left < a.right + NAME_GAP && a.top < b.bottom + NAME_GAP && b.top < a.bottom + NAME_GAP;

class Names {
  constructor(names, frames) {
    this.tags = frames.slice(0, MOST_NAMES).map((frame) => ({
      frame,
      label: element("span", {}, names[frame]),
      line: svgElement("line", {}),
      dot: svgElement("circle", { r: 2.5 }),
    }));
    byId("names").append(...this.tags.map(({ label }) => label));
    byId("leaders").append(...this.tags.flatMap(({ line, dot }) => [line, dot]));
  }

  show(shown) {
    byId("names").hidden = !shown;
    byId("leaders").style.display = shown ? "" : "none";
  }

  // `middle(frame)` is where the middle of a part is in the picture, and `survey` is the renderer's.
  place(middle, survey) {
    const { clientWidth: width, clientHeight: height } = byId("stage");
    const dots = this.dots(middle, survey).map((at) => (at.depth > 0 && at.x >= 0 && at.x <= width && at.y >= 0 && at.y <= height ? at : undefined));
    const sizes = this.tags.map(({ label }) => [label.offsetWidth, label.offsetHeight]);
    const taken = dots.filter(Boolean).map(({ x, y }) => ({ left: x, right: x, top: y, bottom: y }));
    for (const id of ["title", "notes", "help"]) taken.push(byId(id).getBoundingClientRect());
    this.tags.forEach(({ label, line, dot }, k) => {
      const box = dots[k] && freePlace(dots[k], sizes[k], taken, width, height);
      for (const each of [label, line, dot]) each.style.visibility = box ? "" : "hidden";
      if (!box) return;
      taken.push(box);
      label.style.translate = `${box.left}px ${box.top}px`;
      const { x, y } = dots[k], ends = { x1: x, y1: y, x2: clamp(x, box.left, box.right), y2: clamp(y, box.top, box.bottom) };
      for (const [name, value] of Object.entries(ends)) line.setAttribute(name, value);
      dot.setAttribute("cx", x);
      dot.setAttribute("cy", y);
    });
  }

  // The middle of a part may be hidden, or in a hollow. So a dot is on the nearest place where its part can be seen.
  dots(middle, survey) {
    const middles = new Map(this.tags.map(({ frame }) => [frame, middle(frame)])), seen = new Map();
    survey((frame, x, y) => {
      const wanted = middles.get(frame), miss = wanted && (x - wanted.x) ** 2 + (y - wanted.y) ** 2;
      if (miss < (seen.get(frame)?.miss ?? Infinity)) seen.set(frame, { x, y, depth: 1, miss });
    });
    return this.tags.map(({ frame }) => seen.get(frame) ?? middles.get(frame));
  }
}

// The box of this size nearest to a dot that is in the picture and clear of those taken, if there is one.
function freePlace({ x, y }, [boxWidth, boxHeight], taken, width, height) {
  for (let reach = NEAREST_NAME; reach < Math.max(width, height) / 2; reach += NAME_RINGS) {
    for (const angle of NAME_DIRECTIONS) {
      const across = Math.cos(angle), down = -Math.sin(angle);
      const left = Math.round(x + reach * across + (boxWidth * (clamp(3 * across, -1, 1) - 1)) / 2);
      const top = Math.round(y + reach * down + (boxHeight * (down - 1)) / 2);
      const box = { left, top, right: left + boxWidth, bottom: top + boxHeight };
      if (left >= 0 && top >= 0 && box.right <= width && box.bottom <= height && !taken.some((other) => overlap(box, other))) return box;
    }
  }
  return undefined;
}
