// Past missions, stored pictures, and which page shows.

// An <img> cannot send the token, so each picture is fetched once it comes into view.
const pictureWatch = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    pictureWatch.unobserve(target);
    loadPicture(target);
  }
});

async function loadPicture(image) {
  try {
    const blob = await read(image.dataset.src, "blob", () => image.isConnected);
    if (blob) await setPicture(image, blob);
  } catch (error) {
    if (error.status === 401) return;
    const why = error.status === 404 ? "The picture is no longer stored" : "The picture cannot be shown";
    image.parentNode.replaceWith(el("span", { class: "picture gone" }, why));
  }
}

async function setPicture(image, blob) {
  const address = URL.createObjectURL(blob);
  image.src = address;
  await image.decode().finally(() => URL.revokeObjectURL(address));
}

function citationFigure(cited, index) {
  const image = el("img", { "data-src": cited.image, alt: cited.claim });
  const [left, top, right, bottom] = cited.box ?? [];
  const box = (kind) => svg("rect", { class: kind, x: left, y: top, width: right - left, height: bottom - top });
  const boxes = svg("svg", { viewBox: "0 0 1 1", preserveAspectRatio: "none" }, ...(cited.box ? ["shade", "box"] : []).map(box));
  pictureWatch.observe(image);
  const caption = el("figcaption", {}, el("b", { class: "number" }, index + 1), ` ${cited.claim} `,
    el("span", { class: "faint" }, `${cited.keyframe} at ${clock(cited.t)}`));
  return el("figure", { tabindex: 0 }, el("span", { class: "picture" }, image, boxes), caption);
}

// Not a modal dialog, which would put the stop button out of reach.
function view(figure) {
  const picture = figure.querySelector(".picture").cloneNode(true), image = picture.querySelector("img");
  if (!image) return;
  image.removeAttribute("src");
  $("#viewer div").replaceChildren(picture);
  say("#viewer figcaption", figure.querySelector("figcaption").textContent);
  $("#viewer").hidden = false;
  loadPicture(image);
}

$("#pages").onclick = (event) => {
  const onMap = event.target.closest(".view a")?.getAttribute("href");
  const figure = onMap ? $(onMap) : event.target.closest("figure");
  if (!figure) return;
  event.preventDefault();
  view(figure);
};
$("#viewer").onclick = () => ($("#viewer").hidden = true);
document.onkeydown = (event) => {
  if (event.key === "Enter" && event.target.matches("figure")) view(event.target);
  if (event.key === "Escape") $("#viewer").hidden = true;
};

function pastRow(row) {
  const when = new Date(row.started_at).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  return el("li", {}, el("a", { href: `#missions/${row.mission}` },
    el("b", {}, row.question), el("span", { class: `badge ${row.status}` }, row.status),
    el("span", { class: "outcome" }, row.answer ?? "", row.basis === "planner" ? " (on the planner's word)" : ""), el("time", { class: "faint" }, when)));
}

const pageIs = (id) => !$(`#${id}`).hidden;
const missionShown = () => location.hash.match(/^#missions\/([\w-]+)$/)?.[1];
const place = { hash: null, scrolls: {}, listings: 0, listIsWhole: false, running: undefined };

function dayBegins(selector, daysOn) {
  const day = new Date(`${$(selector).value}T00:00`);
  day.setDate(day.getDate() + daysOn);
  return $(selector).value && $(selector).validity.valid ? day.toISOString() : "";
}

async function listMissions(skip) {
  const listing = (place.listings += 1);
  const wanted = { skip, search: $("#search").value, since: dayBegins("#since", 0), before: dayBegins("#until", 1) };
  const query = new URLSearchParams(Object.entries(wanted).filter(([, value]) => value));
  place.listIsWhole = false;
  $("#more").hidden = true;
  const page = await read(`/console/missions?${query}`, "json", () => listing === place.listings && pageIs("history"), "#listing");
  if (!page) return;
  if (!skip) $("#past").replaceChildren();
  $("#past").append(...page.missions.map(pastRow));
  say("#listing", $("#past").children.length ? "" : query.size ? "None match." : "None.");
  $("#more").hidden = !page.more;
  place.listIsWhole = true;
}
const told = () => {}; // A refusal of `read` is already in its status line.
$("#more").onclick = () => listMissions($("#past").children.length).catch(told);
$("#filter").oninput = $("#filter").onsubmit = (event) => {
  event.preventDefault();
  listMissions(0).catch(told);
};

async function tellStory(mission, status = "#fetching") {
  const story = await read(`/console/missions/${mission}`, "text", () => mission === missionShown(), status);
  if (story) showMarkup("#story", story);
}

// What was fetched while a mission ran is fetched again when it ends, and when another begins.
function followMission(running) {
  if (running === place.running) return;
  place.running = running;
  place.listIsWhole = false;
  if (pageIs("history") && !$("#pages").scrollTop) listMissions(0).catch(told);
  if (pageIs("rounds")) showSite().catch(told);
  if (pageIs("telling") && $("#story article")?.dataset.status.match(/running|interrupted/)) tellStory(missionShown(), null).catch(told);
}

function showMarkup(selector, markup) {
  $(selector).innerHTML = markup;
  for (const image of $(selector).querySelectorAll("img")) {
    image.closest("figure").tabIndex = 0;
    pictureWatch.observe(image);
  }
}

async function saveReport(mission) {
  const report = await read(`/console/missions/${mission}/report`, "blob", () => mission === missionShown(), "#fetching");
  if (!report) return;
  const href = URL.createObjectURL(report);
  el("a", { href, download: `report-${mission}.html` }).click();
  await sleep(SLOW_TIMEOUT_MS);
  URL.revokeObjectURL(href);
}
$("#save").onclick = () => saveReport(missionShown()).catch(told);

function showPage() {
  const back = place.listIsWhole && place.hash?.startsWith("#missions/");
  place.scrolls[place.hash] = $("#pages").scrollTop;
  place.hash = location.hash;
  const named = { "#missions": "history", "#site": "rounds" }[location.hash] ?? "live";
  const page = link.needsToken ? "login" : missionShown() ? "telling" : named;
  for (const each of $("#pages").children) each.hidden = each.id !== page;
  $("#viewer").hidden = true;
  $("#pages").scrollTop = page === "live" || (page === "history" && back) ? (place.scrolls[location.hash] ?? 0) : 0;
  $("#to-live").classList.toggle("here", page === "live");
  $("#to-missions").classList.toggle("here", page === "history" || page === "telling");
  $("#to-site").classList.toggle("here", page === "rounds");
  $("#story").replaceChildren();
  if (page === "rounds") showSite().catch(told);
  if (page === "history" && !back) listMissions(0).catch(told);
  if (page === "telling") tellStory(missionShown()).catch(told);
}
window.onhashchange = showPage;
