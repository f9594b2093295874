// The live map: moving about it, and marking it. In the SVG, y is the map frame's y negated.
const LEAST_SPAN_M = 8, ZOOM_M = [2, 250], TAP_PX = 8;
const HINTS = { walk: "Tap where to go.", name: "Tap the place.", line: "Tap one end of the line.", here: "This is the saved map. Tap where the robot is." };
const chart = { epoch: null, bounds: [-1, -1, 2, 2], pixelM: 0.02, view: null, tool: null, point: null };
const fingers = new Map();

// The centre and the width in metres. With no view of the operator's own, it follows all that is known.
function currentView() {
  const [left, top, width, height] = chart.bounds, box = $("#map").getBoundingClientRect();
  const aspect = box.width / box.height || 1;
  const span = Math.max(width, height * aspect, LEAST_SPAN_M * Math.max(1, aspect));
  return chart.view ?? { x: left + width / 2, y: top + height / 2, span };
}

function layOutMap() {
  const map = $("#map"), box = map.getBoundingClientRect(), view = currentView();
  if (!box.width) return;
  const height = (view.span * box.height) / box.width, metresPerPx = view.span / box.width;
  map.setAttribute("viewBox", `${view.x - view.span / 2} ${view.y - height / 2} ${view.span} ${height}`);
  map.style.setProperty("--pin", metresPerPx / chart.pixelM);
  map.classList.toggle("held", chart.view !== null);
  map.classList.toggle("far", metresPerPx > 1.5 * chart.pixelM);
  const rulerM = metresPerPx > 0.04 ? 5 : 1;
  $("#ruler").style.width = `${rulerM / metresPerPx}px`;
  say("#ruler", `${rulerM} m`);
  hideCrowdedLabels();
}

// The most important pins come last.
function hideCrowdedLabels() {
  const labels = [...$("#known").querySelectorAll(".label")].reverse().map((label) => [label, label.getBoundingClientRect()]);
  const taken = [];
  for (const [label, box] of labels) {
    const crowded = taken.some((other) => box.left < other.right && other.left < box.right && box.top < other.bottom && other.top < box.bottom);
    label.classList.toggle("crowded", crowded);
    if (!crowded) taken.push(box);
  }
}

async function refreshMap() {
  const saved = chart.tool === "here";
  const drawn = await (await request("GET", saved ? "/console/site" : "/console/map")).json();
  if (saved !== (chart.tool === "here")) return;
  $("#map").classList.toggle("saved", saved);
  if (drawn.epoch !== chart.epoch) {
    if (saved) choosePoint(null);
    else chooseTool(null);
    chart.view = null;
  }
  Object.assign(chart, { epoch: drawn.epoch, bounds: drawn.bounds, pixelM: drawn.pixel_m });
  $("#known").innerHTML = drawn.svg;
  layOutMap();
}

function pin([x, y], kind, ...parts) {
  const transform = `translate(${x} ${-y}) scale(${chart.pixelM})`;
  return svg("g", { class: kind, transform }, svg("g", { class: "pin" }, ...parts));
}

function showMarks(state) {
  const [length, width] = state.body_m, [x, y, yaw] = state.pose ?? [0, 0, 0];
  filled($("#body rect"), { x: -length / 2, y: -width / 2, width: length, height: width }, []);
  $("#body").setAttribute("transform", `translate(${x} ${-y}) rotate(${(-yaw * 180) / Math.PI})`);
  showAll("#marks", [...state.places, ...state.lines.map(({ id }) => ({ id }))], markRow);
  for (const line of state.lines) {
    say(`#mark-${line.id} span`, `Line ${line.id}: ${line.length_m.toFixed(1)} m, margin ${line.margin_m.toFixed(2)} m`);
  }
}

function markRow(mark) {
  const remove = el("button", { type: "button" }, "Remove");
  const row = el("li", { id: `mark-${mark.id}`, class: mark.name ? "place" : "line" }, el("span", {}, mark.name ?? ""));
  if (mark.name) row.firstChild.append(el("i", { class: "faint" }, mark.is_room ? " room" : " spot"));
  // A line may be all that stands between the robot and a pane of glass, so it takes two taps.
  remove.onclick = () => {
    if (mark.name || remove.classList.contains("sure")) return command("DELETE", `/console/marks/${mark.id}`);
    remove.classList.add("sure");
    remove.textContent = "Really remove";
  };
  remove.onblur = () => Object.assign(remove, { className: "", textContent: "Remove" });
  if (mark.name) {
    const go = el("button", { type: "button" }, "Go");
    go.onclick = () => command("POST", "/v1/missions", { question: `Go to the ${mark.name}` });
    row.append(go);
  }
  row.append(remove);
  return row;
}

function chooseTool(tool) {
  // The map must not move under a finger that is about to mark it.
  if (tool && !chart.view) chart.view = { ...currentView(), forTool: true };
  if (!tool && chart.view?.forTool) chart.view = null;
  chart.tool = tool;
  for (const button of document.querySelectorAll("[data-tool]")) {
    button.setAttribute("aria-pressed", button.dataset.tool === tool);
  }
  $("#map").classList.toggle("marking", tool !== null);
  if (tool === "here" && location.hash) location.hash = "";
  if (tool === "here") $("#charting").scrollIntoView({ block: "end" });
  choosePoint(null);
  layOutMap();
}

function choosePoint(point) {
  const tool = chart.tool;
  chart.point = point;
  $("#draft").replaceChildren(...(point ? [pin(point, tool, svg("circle", { r: 7 }))] : []));
  $("#marking").hidden = !tool;
  $("#confirm").hidden = !point || tool === "line";
  $("#place-kind").hidden = $("#place-name").hidden = $("#place-name").disabled = !(point && tool === "name");
  say("#hint", point ? { walk: "Send the robot here?", here: "Is the robot here?", name: "", line: "Tap the other end." }[tool] : HINTS[tool] ?? "");
  say("#confirm", { walk: "Walk", here: "Yes" }[tool] ?? "Save");
}

function pointOf(event) {
  const { x, y } = new DOMPoint(event.clientX, event.clientY).matrixTransform($("#map").getScreenCTM().inverse());
  return [x, -y];
}

async function tap(point) {
  if (chart.tool !== "line" || !chart.point) return choosePoint(point);
  const line = { epoch: chart.epoch, at: chart.point, to: point };
  choosePoint(null);
  if (await command("POST", "/console/lines", line)) chooseTool(null);
}

function moveView(dxPx, dyPx, zoom = 1, [aboutX, aboutY] = [currentView().x, -currentView().y]) {
  const view = currentView(), metresPerPx = view.span / $("#map").getBoundingClientRect().width;
  const span = Math.min(Math.max(view.span / zoom, ZOOM_M[0]), ZOOM_M[1]), kept = span / view.span;
  const x = aboutX + (view.x - aboutX) * kept, y = -aboutY + (view.y + aboutY) * kept;
  chart.view = { x: x - dxPx * metresPerPx, y: y - dyPx * metresPerPx, span };
  layOutMap();
}

// The frame listens rather than what is drawn in it, which is replaced every second.
$("#map").onpointerdown = (event) => {
  if (event.button) return;
  $("#map").setPointerCapture(event.pointerId);
  fingers.set(event.pointerId, { x: event.clientX, y: event.clientY, moved: false });
  if (fingers.size > 1) fingers.forEach((finger) => (finger.moved = true));
};
$("#map").onpointermove = (event) => {
  const finger = fingers.get(event.pointerId);
  if (chart.tool === "line" && chart.point) {
    const [[x, y], [toX, toY]] = [chart.point, pointOf(event)];
    $("#draft path")?.remove();
    $("#draft").prepend(svg("path", { class: "keep-out", d: `M${x} ${-y}L${toX} ${-toY}` }));
  }
  if (!finger) return;
  const dx = event.clientX - finger.x, dy = event.clientY - finger.y;
  if (!(finger.moved ||= Math.hypot(dx, dy) > TAP_PX)) return;
  const other = [...fingers.values()].find((each) => each !== finger);
  const apart = (x, y) => Math.hypot(x - other.x, y - other.y) || 1;
  const zoom = other ? apart(event.clientX, event.clientY) / apart(finger.x, finger.y) : 1;
  moveView(dx / fingers.size, dy / fingers.size, zoom, pointOf(event));
  Object.assign(finger, { x: event.clientX, y: event.clientY });
};
$("#map").onpointerup = (event) => {
  if (chart.tool && fingers.get(event.pointerId)?.moved === false && !repeatsLastTap(event)) tap(pointOf(event));
  fingers.delete(event.pointerId);
};
$("#map").onpointercancel = (event) => fingers.delete(event.pointerId);
$("#map").onwheel = (event) => {
  event.preventDefault();
  moveView(0, 0, event.deltaY < 0 ? 1.15 : 1 / 1.15, pointOf(event));
};
$("#zoom-in").onclick = () => moveView(0, 0, 1.5);
$("#zoom-out").onclick = () => moveView(0, 0, 1 / 1.5);
$("#fit").onclick = () => {
  chart.view = null;
  chooseTool(chart.tool);
};
$("#cancel").onclick = () => chooseTool(null);
for (const button of document.querySelectorAll("[data-tool]")) {
  button.onclick = () => chooseTool(chart.tool === button.dataset.tool ? null : button.dataset.tool);
}
$("#marking").onsubmit = async (event) => {
  event.preventDefault();
  const pointed = { epoch: chart.epoch, at: chart.point };
  const named = { ...pointed, name: $("#place-name").value, is_room: $("#place-kind").value === "room" };
  const [path, body] = { walk: ["walk", pointed], here: ["site", pointed], name: ["places", named] }[chart.tool];
  $("#confirm").disabled = true;
  if (await command("POST", `/console/${path}`, body)) {
    $("#place-name").value = "";
    chooseTool(null);
  }
  $("#confirm").disabled = false;
};
new ResizeObserver(layOutMap).observe($("#frame"));
