// The present: the robot's state, the mission in hand, and the camera.
const STATE_MS = 400, MAP_MS = 1000, FRAME_MS = 200;
const OLD_FRAME_MS = 3000;
const heard = { frame: -Infinity, standing: ["connecting", ""] };
const inView = new Set();

async function refreshState() {
  const state = await (await request("GET", "/console/state")).json();
  Object.assign(link, { stamp: state.stamp, heardAt: performance.now() });
  heard.standing = standing(state);
  showWarnings(state);
  showVitals(state);
  showProgress(state.progress);
  showMarks(state);
  $("#ask").disabled = state.mission !== null;
  followMission(state.mission?.mission);
  showLink();
}

const wasStopped = ({ locked, disarmed }) => locked && disarmed !== "not_armed_yet";

function standing(state) {
  if (state.faults.length) return [inWords(state.faults[0]), "failed"];
  if (!state.armed) return wasStopped(state) ? ["stopped", "stopped"] : ["disarmed", ""];
  if (state.mission) return state.held ? [`held: ${inWords(state.held)}`, "unknown"] : ["on a mission", "running"];
  return ["armed", "answered"];
}

function showWarnings({ armed, locked, disarmed, queue, lost, site, interrupted }) {
  $("#interrupted").hidden = !interrupted;
  if (interrupted) {
    say("#interrupted a", interrupted.question);
    $("#interrupted a").href = `#missions/${interrupted.mission}`;
    $("#resume").onclick = () => command("POST", `/v1/missions/${interrupted.mission}/resume`);
  }
  $("#unplaced").hidden = !site || site.placed;
  if (site?.placed && chart.tool === "here") chooseTool(null);
  say("#unplaced span", `The robot has not recognised the site "${site?.name}" yet.`);
  $("#disarmed").hidden = armed;
  const queued = queue.waiting ? ` Arming starts the ${queue.waiting} queued.` : "";
  const why = wasStopped({ locked, disarmed }) ? `Stopped and locked: ${inWords(disarmed)}.` : locked ? "Disarmed." : "Disarmed. A question arms it too.";
  say("#disarmed span", `${why} First see that the floor around it is clear.${queued}`);
  const gone = [...(lost.lines ? [`${lost.lines} keep-out line${lost.lines > 1 ? "s" : ""}`] : []), ...lost.places];
  $("#lost").hidden = !gone.length;
  showAll("#old-names", lost.places, (name) => el("option", { value: name }));
  say("#lost span", `The robot began a new map, so these no longer hold: ${gone.join(", ")}. Mark them again.`);
}

function showVitals(state) {
  const rhythm = ({ hz, worst_gap_s }) => `${hz.toFixed(0)} Hz, longest gap ${(1000 * worst_gap_s).toFixed(0)} ms`;
  const rows = {
    Robot: state.robot === "sim" ? "simulated" : state.robot,
    Battery: state.battery_percent === null ? "not reported" : `${state.battery_percent.toFixed(0)}%`,
    Speed: `${(state.speed_mps ?? 0).toFixed(2)} m/s`,
    Control: rhythm(state.control),
    Depth: rhythm(state.depth),
    Lidar: state.lidar ? "in use" : "no sweeps",
    Site: state.site?.name,
    Detector: state.engine,
    Summarizer: state.summarizer,
    Planner: `${state.planner}, with the ${state.executor} executor`,
    Queue: state.queue.waiting ? `${state.queue.waiting} waiting` : null,
    Events: state.events.map(inWords).join(", "),
  };
  showAll("#vitals", Object.entries(rows).filter(([, value]) => value), ([name, value]) =>
    el("div", {}, el("dt", {}, name), el("dd", {}, value)));
  showAll("#engine-notes", state.engine_notes, (note) => el("li", {}, note));
}

function showProgress(progress) {
  $("#mission").hidden = $("#planning").hidden = !progress;
  if (!progress) return;
  const { result } = progress, status = result?.status ?? "running";
  $("#mission").className = `card verdict ${status}`;
  $("#full-story").href = `#missions/${progress.mission}`;
  say("#asked", progress.question);
  say("#answer", result?.answer ?? `${progress.doing ?? "starting"}…`);
  say("#outcome", status);
  say("#basis", result?.basis === "planner" ? "on the planner's word; not checked by the robot" : result?.basis ?? "");
  say("#totals", `${clock(progress.duration_s)} min, ${progress.path_m.toFixed(1)} m`);
  showAll("#citations", result?.citations ?? [], citationFigure);
  showAll("#goals", progress.goals, (goal) => el("li", {}, goal));
  showAll("#notes", progress.notes, (note) => el("li", {}, note));
  $("#notebook").hidden = !progress.notes.length;
  showAll("#calls", progress.calls.reverse(), (call) =>
    el("li", {}, el("time", {}, call.t === null ? "now" : clock(call.t)), el("div", {},
      el("p", {}, el("b", {}, call.tool), ` ${call.asked}`),
      el("p", { class: call.refused ? "refused" : "outcome" }, call.outcome))));
}

// Judged by the age of what is shown, not by errors: a link that has gone silent gives none.
function showLink() {
  if (link.needsToken) link.heardAt = performance.now();
  const lost = silentMs() > LOST_MS;
  const [words, tone] = link.needsToken ? ["needs the token", ""] : lost ? ["offline", "failed"] : heard.standing;
  say("#standing", words);
  $("#standing").className = `badge ${tone}`;
  $("#offline").hidden = !lost;
  $("#notices").hidden = lost || link.needsToken;
  document.body.classList.toggle("offline", lost);
  say("#offline", `Connection lost: no word for ${Math.floor(silentMs() / 1000)} s. The robot may still be moving. To stop it, use the remote.`);
  $("#no-picture").hidden = !paused() && performance.now() - heard.frame < OLD_FRAME_MS;
  say("#no-picture", paused() ? "Paused" : "No picture from the camera");
}

async function refreshCamera() {
  await setPicture($("#camera"), await (await request("GET", "/console/camera.jpg")).blob());
  heard.frame = performance.now();
}

const paused = () => $("#pause").getAttribute("aria-pressed") === "true";
$("#pause").onclick = () => {
  $("#pause").setAttribute("aria-pressed", !paused());
  say("#pause", paused() ? "Watch" : "Pause");
};
$("#arm").onclick = async () => {
  $("#arm").disabled = true;
  await command("POST", "/v1/arm");
  $("#arm").disabled = false;
};
$("#let-go").onclick = () => command("DELETE", "/console/interrupted");
$("#lost button").onclick = () => command("DELETE", "/console/lost");
$("#asking").onsubmit = async (event) => {
  event.preventDefault();
  const choices = $("#choices").value.split("\n").map((line) => line.trim()).filter(Boolean);
  const reply = await command("POST", "/v1/missions", { question: $("#question").value, choices });
  if (reply) {
    $("#asking").reset();
    $("#question").blur();
    if (reply.from_memory) location.hash = `#missions/${reply.mission}`;
  }
};

const viewWatch = new IntersectionObserver((entries) =>
  entries.forEach(({ target, isIntersecting }) => inView[isIntersecting ? "add" : "delete"](target.id)));
["#watching", "#frame"].forEach((selector) => viewWatch.observe($(selector)));
const watched = (id) => inView.has(id) && $("#viewer").hidden;

showPage();
chooseTool(null);
setInterval(showLink, 250);
poll(STATE_MS, () => true, refreshState);
poll(MAP_MS, () => watched("frame"), refreshMap);
poll(FRAME_MS, () => watched("watching") && !paused(), refreshCamera);
