// Asks the server for its state, one request at a time, and sends the user's commands with it. The next request waits
// for the next picture, so a slow page is never flooded, and a hidden one asks for nothing.

const IDLE_MILLISECONDS = 200; // between requests while nothing runs, to learn of what other visitors do
const RETRY_MILLISECONDS = 2000;
const SLOW_MILLISECONDS = 1000; // after which the page says that it waits
const REPLACED_COMMANDS = ["set", "seek"]; // of which only the latest matters

class Connection {
  // `receive(state, current)` gets each new state. It is not `current` if the user has given commands since.
  constructor(token, receive) {
    Object.assign(this, { token, receive, visitor: `${Math.random()}`, commands: [], drag: null, state: undefined });
    this.run();
  }

  send(command) {
    const last = this.commands.at(-1);
    if (REPLACED_COMMANDS.includes(command.type) && last?.type === command.type && last.slider === command.slider) this.commands.pop();
    this.commands.push(command);
    this.wake?.();
  }

  setDrag(drag) {
    this.drag = drag;
    this.wake?.();
  }

  async run() {
    for (;;) {
      const waiting = this.drag ? "Working: the first pull on a link compiles code…" : "Working…";
      const slow = setTimeout(() => setText(byId("status"), waiting), SLOW_MILLISECONDS);
      const { answer, trouble } = await this.ask();
      clearTimeout(slow);
      if (answer?.byteLength) this.receive((this.state = unpack(answer)), !this.commands.length);
      setText(byId("status"), trouble ?? this.state.failure ?? "");
      if (!this.commands.length && (trouble || !this.state.running)) {
        await new Promise((resolve) => setTimeout((this.wake = resolve), trouble ? RETRY_MILLISECONDS : IDLE_MILLISECONDS));
      }
      await new Promise(requestAnimationFrame);
    }
  }

  async ask() {
    const request = { visitor: this.visitor, seen: this.state?.version ?? -1, commands: this.commands.splice(0), drag: this.drag };
    try {
      const response = await fetch(this.token, { method: "POST", body: JSON.stringify(request) });
      if (response.status === 404) location.reload(); // another viewer has been started at this address
      return response.ok ? { answer: await response.arrayBuffer() } : { trouble: await response.text() };
    } catch {
      return { trouble: "The viewer has stopped, or cannot be reached." };
    }
  }
}

function momentOf(state, layout) {
  const read = readerOf(layout, state.row), { arrows, pull } = state;
  const contacts = arrows && { arrows, start: 0, stop: arrows.scales.length / 2 };
  return { time: read("time")?.[0], pose: (frame) => poseAt(state.poses, frame), read, contacts, pull };
}
