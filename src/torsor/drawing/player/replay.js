// Plays a recording. Its poses may have fewer rows than its numbers; the clock shows a row of the numbers.

class Replay {
  constructor(contents) {
    const times = contents.numbers.time;
    Object.assign(this, { contents, times, start: times[0], end: times.at(-1), time: times[0], speed: Number(byId("speed").value) });
    this.untouched = new Set(contents.numbers.untouched);
    this.redraw = beforeNextPicture((now) => this.tick(now));
    this.view = new View(contents, this.redraw);
    this.transport = new Transport(this, (this.end - this.start) / (contents.rows - 1), true);
    this.plots = new Plots((time) => this.seek(time));
    this.plots.set({ plots: contents.plots, start: this.start, end: this.end });
    this.play(!matchMedia("(prefers-reduced-motion: reduce)").matches);
  }

  play(playing) {
    Object.assign(this, { playing: playing && this.end > this.start, lastTick: undefined });
    if (!this.playing) this.time = this.times[nearestIndex(this.times, this.time)];
    this.redraw();
  }

  seek(time) {
    this.time = time;
    this.play(false);
  }

  step(forward) {
    this.seek(this.times[clamp(nearestIndex(this.times, this.time) + (forward ? 1 : -1), 0, this.times.length - 1)]);
  }

  setSpeed(factor) {
    this.speed = factor;
  }

  // Poses are interpolated between their rows, and the contacts are those of the nearest.
  moment() {
    const { time: rows, poses, arrows, arrowStarts, numbers } = this.contents, { time, times } = this;
    const before = indexAt(rows, time), after = Math.min(before + 1, rows.length - 1), nearest = nearestIndex(rows, time);
    const share = (time - rows[before]) / (rows[after] - rows[before] || 1), shown = nearestIndex(times, time);
    const pose = (frame) => {
      const [a, b] = [before, after].map((k) => poseAt(poses, frame * rows.length + k));
      return [add(a[0], add(b[0], a[0], -1), share), blend(a[1], b[1], share)];
    };
    const values = Float32Array.from({ length: numbers.columns.length / times.length }, (_, k) => numbers.columns[k * times.length + shown]);
    const read = (key) => (this.untouched.has(key) ? [0, 0, 0] : readerOf(numbers.layout, values)(key));
    return { time: times[shown], pose, read, contacts: { arrows, start: arrowStarts[nearest], stop: arrowStarts[nearest + 1] } };
  }

  tick(now) {
    if (this.playing) {
      const passed = (this.speed * (now - (this.lastTick ?? now))) / 1000;
      this.time = this.start + ((this.time - this.start + passed) % (this.end - this.start));
      this.lastTick = now;
      this.redraw();
    }
    const moment = this.moment();
    this.view.draw(moment);
    this.plots.draw(moment);
    this.transport.draw(moment.time, this.start, this.end);
  }
}
