// The link to the service, and the stop button. Text only ever enters the page as text nodes, through `el` and `say`,
// or as markup that the service's templates have escaped.
"use strict";

const TIMEOUT_MS = 4000, READ_TIMEOUT_MS = 8000, SLOW_TIMEOUT_MS = 60000, STOP_TIMEOUT_MS = 1500;
const LOST_MS = 2500, DOUBLE_TAP_MS = 350, DOUBLE_TAP_PX = 30;
const $ = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const inWords = (reason) => reason.replaceAll("_", " ");
const clock = (seconds) => `${Math.floor(Math.round(seconds) / 60)}:${String(Math.round(seconds) % 60).padStart(2, "0")}`;
const link = { token: sessionStorage.getItem("token"), needsToken: false, stopping: false, stamp: null, heardAt: performance.now() };
const silentMs = () => performance.now() - link.heardAt;

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const el = (tag, attributes = {}, ...children) => filled(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  filled(document.createElementNS($("#map").namespaceURI, tag), attributes, children);

function say(selector, text) {
  if ($(selector).textContent !== text) $(selector).textContent = text;
}

// Leaves the nodes alone while their data stays the same, so that a tap or a selection is not lost under the finger.
const shown = new Map();
function showAll(selector, items, make) {
  const key = JSON.stringify(items);
  if (shown.get(selector) !== key) $(selector).replaceChildren(...items.map(make));
  shown.set(selector, key);
}

class Refusal extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(method, path, body, timeoutMs = TIMEOUT_MS, more = {}) {
  const headers = { "Content-Type": "application/json", ...more }, token = link.token;
  if (token) headers.Authorization = `Bearer ${token}`;
  const signal = AbortSignal.timeout(timeoutMs);
  const response = await fetch(path, { method, headers, signal, cache: "no-store", body: body && JSON.stringify(body) });
  if (response.ok) return response;
  if (response.status === 401 && token === link.token) askForToken();
  const fallback = { error: `The service answered ${response.status}.` };
  const { error, locked } = await response.json().catch(() => fallback);
  throw new Refusal(response.status, locked ? "The robot is disarmed. Check that it can move safely, then press Arm." : error);
}

// A browser opens six connections to a host. Three loops and two queues take five at most, which leaves one for a stop.
function queue() {
  let last = Promise.resolve();
  return (work) => (last = last.then(work, work));
}
const inReadingTurn = queue(), inCommandTurn = queue();

// Tries until it has the reply or is refused, and gives undefined once that is no longer wanted. `status` names an
// element that tells how it is going.
async function read(path, form, stillWanted = () => true, status = null) {
  const tell = (words) => status && stillWanted() && say(status, words);
  tell("Loading…");
  for (let timeoutMs = READ_TIMEOUT_MS; stillWanted(); timeoutMs = Math.min(2 * timeoutMs, SLOW_TIMEOUT_MS)) {
    try {
      const reply = await inReadingTurn(async () => stillWanted() && (await request("GET", path, undefined, timeoutMs))[form]());
      tell("");
      return stillWanted() ? reply : undefined;
    } catch (error) {
      if (error.status < 500 && ![408, 429].includes(error.status)) {
        tell(error.message);
        throw error;
      }
      tell("That could not be loaded. Trying again…");
      await sleep(1000);
    }
  }
}

// Gives the reply if it was done, and false if not. It is never sent again by itself. It carries the stamp of the
// state that was showing when it was given, so that the service refuses it if it arrives late or after a stop.
let stops = 0;
const pending = new Set();
async function command(method, path, body = {}) {
  const before = stops, stamp = link.stamp, key = JSON.stringify([method, path, body]);
  if (stamp === null || silentMs() > LOST_MS) return complain(new Refusal(409, "That was not sent, because the connection is lost."));
  if (pending.has(key)) return false;
  pending.add(key);
  return inCommandTurn(async () => {
    if (link.stopping || stops !== before) return complain(new Refusal(409, "That was not sent, because of the stop."));
    $("#problem").hidden = true;
    return request(method, path, body, SLOW_TIMEOUT_MS, { "Navmcp-Stamp": stamp }).then((response) => response.json()).catch(complain);
  }).finally(() => pending.delete(key));
}

// The second half of a double tap is dropped, since it may land on whatever the first half put under the finger.
let lastTap = { timeStamp: -Infinity };
function repeatsLastTap(event) {
  const near = Math.hypot(event.clientX - lastTap.clientX, event.clientY - lastTap.clientY) < DOUBLE_TAP_PX;
  const repeats = near && event.type === lastTap.type && event.timeStamp - lastTap.timeStamp < DOUBLE_TAP_MS;
  lastTap = event;
  return repeats;
}
document.addEventListener("click", (event) => {
  if (!event.detail || event.target.closest("#stop, #zoom, #map, input, textarea") || !repeatsLastTap(event)) return;
  event.preventDefault();
  event.stopPropagation();
}, true);

function complain(error) {
  const silent = "The service did not answer, so that may or may not have been done.";
  say("#problem span", error instanceof Refusal ? error.message : silent);
  $("#problem").hidden = error.status === 401;
  return false;
}

// One request at a time, and only while `wanted`: a slow link gets fewer, and a hidden tab none.
async function poll(periodMs, wanted, work) {
  for (;;) {
    const began = performance.now();
    if (!document.hidden && !link.needsToken && wanted()) {
      await work().catch((error) => sleep(error.status === 429 ? 1000 + 500 * Math.random() : 300));
    }
    await sleep(Math.max(20, began + periodMs - performance.now()));
  }
}

function askForToken() {
  $("#wrong-token").hidden = !link.token;
  link.needsToken = true;
  showPage();
}

$("#login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", (link.token = $("#token").value.trim()));
  $("#token").value = "";
  link.needsToken = false;
  showPage();
};

$("#problem button").onclick = () => ($("#problem").hidden = true);

async function stop() {
  stops += 1;
  if (link.stopping) return;
  link.stopping = true;
  $("#stop").classList.add("sending");
  while (link.stopping) {
    try {
      link.stamp = (await (await request("POST", "/v1/stop", undefined, STOP_TIMEOUT_MS)).json()).stamp;
      link.stopping = false;
    } catch {
      say("#stopping", "The stop has NOT reached the robot. Use the remote. Still trying…");
      await sleep(250);
    }
    $("#stopping").hidden = !link.stopping;
  }
  $("#stop").classList.remove("sending");
}
// On the press, since a finger that slides gives no click. The click is the keyboard's.
$("#stop").onpointerdown = stop;
$("#stop").onclick = (event) => event.detail || stop();
