// The link to the service, and the stop button. Text only ever enters the page as text nodes, through `el` and `say`,
// or as markup that the service's templates have escaped.
"use strict";

const TIMEOUT_MS = 4000, SLOW_TIMEOUT_MS = 60000, STOP_TIMEOUT_MS = 1500;
const $ = (selector) => document.querySelector(selector);
const sleep = (ms) => new Promise((wake) => setTimeout(wake, ms));
const inWords = (reason) => reason.replaceAll("_", " ");
const clock = (seconds) => `${Math.floor(Math.round(seconds) / 60)}:${String(Math.round(seconds) % 60).padStart(2, "0")}`;
const link = { token: sessionStorage.getItem("token"), needsToken: false, stopping: false };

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

async function request(method, path, body, timeoutMs = TIMEOUT_MS) {
  const headers = { "Content-Type": "application/json" }, token = link.token;
  if (token) headers.Authorization = `Bearer ${token}`;
  const signal = AbortSignal.timeout(timeoutMs);
  const response = await fetch(path, { method, headers, signal, cache: "no-store", body: body && JSON.stringify(body) });
  if (response.ok) return response;
  if (response.status === 401 && token === link.token) askForToken();
  const fallback = { error: `The service answered ${response.status}.` };
  throw new Refusal(response.status, (await response.json().catch(() => fallback)).error);
}

// A browser opens six connections to a host. Three loops and two queues take five at most, which leaves one for a stop.
function queue() {
  let last = Promise.resolve();
  return (work) => (last = last.then(work, work));
}
const inReadingTurn = queue(), inCommandTurn = queue();

function read(path, form, stillWanted = () => true) {
  return inReadingTurn(async () => {
    while (stillWanted()) {
      try {
        return await (await request("GET", path, undefined, SLOW_TIMEOUT_MS))[form]();
      } catch (error) {
        if (error.status !== 429) throw error;
        await sleep(1000);
      }
    }
  });
}

// Gives the reply if it was done, and false if not. It is never sent again by itself, nor after a stop that was pressed while it waited its turn.
let stops = 0;
function command(method, path, body = {}) {
  const before = stops;
  return inCommandTurn(async () => {
    if (link.stopping || stops !== before) return complain(new Refusal(409, "That was not sent, because of the stop."));
    $("#problem").hidden = true;
    return request(method, path, body, SLOW_TIMEOUT_MS).then((response) => response.json()).catch(complain);
  });
}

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
      await request("POST", "/v1/stop", undefined, STOP_TIMEOUT_MS);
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
