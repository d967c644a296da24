// Starts the kind of page that the data asks for.

function helpText(kind) {
  const touch = matchMedia("(pointer: coarse)").matches, pull = kind === "live" ? ["drag a body to pull it"] : [];
  const hints = touch
    ? ["Drag to orbit", "two fingers pan and zoom", "tap a part to inspect it", ...pull]
    : ["Drag to orbit", "right-drag to pan", "scroll to zoom", "double-click to reset", "click a part to inspect it", ...pull];
  return hints.join(" · ");
}

// Says what a replay has left out.
function thinningText({ rows, time, numbers }) {
  if (!numbers || time.length === rows) return "";
  return numbers.time.length < rows ? `${numbers.time.length} of ${rows} rows` : `Motion: ${time.length} of ${rows} rows`;
}

try {
  const contents = unpack(await inflate(byId("data").textContent));
  document.title = `${contents.title} · torsor`;
  document.body.className = contents.kind;
  setText(byId("title"), contents.title);
  setText(byId("help"), helpText(contents.kind));
  setText(byId("notes"), [`Grid: ${contents.stage.cell} m`, contents.contacts?.legend, thinningText(contents)].filter(Boolean).join(" · "));
  new { replay: Replay, posing: Posing, live: Live }[contents.kind](contents);
} catch (error) {
  setText(byId("notes"), `This cannot be shown: ${error.message}`);
  throw error;
}
