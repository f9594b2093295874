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
    const why = error.status === 404 ? "The picture is no longer stored" : "The picture could not be fetched";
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

async function listMissions(skip) {
  $("#more").hidden = true;
  const page = await read(`/console/missions?skip=${skip}`, "json");
  if (!skip) $("#past").replaceChildren();
  $("#past").append(...page.missions.map(pastRow));
  $("#more").hidden = !page.more;
}
$("#more").onclick = () => listMissions($("#past").children.length).catch(complain);

const missionShown = () => location.hash.match(/^#missions\/([\w-]+)$/)?.[1];

async function tellStory(mission) {
  $("#story").replaceChildren(el("p", { class: "story faint" }, "Loading…"));
  const story = await read(`/console/missions/${mission}`, "text");
  if (mission === missionShown()) showMarkup("#story", story);
}

function showMarkup(selector, markup) {
  $(selector).innerHTML = markup;
  for (const image of $(selector).querySelectorAll("img")) {
    image.closest("figure").tabIndex = 0;
    pictureWatch.observe(image);
  }
}

async function saveReport(mission) {
  const href = URL.createObjectURL(await read(`/console/missions/${mission}/report`, "blob"));
  el("a", { href, download: `report-${mission}.html` }).click();
  await sleep(SLOW_TIMEOUT_MS);
  URL.revokeObjectURL(href);
}
$("#save").onclick = () => saveReport(missionShown()).catch(complain);

function showPage() {
  const named = { "#missions": "history", "#site": "rounds" }[location.hash] ?? "live";
  const page = link.needsToken ? "login" : missionShown() ? "telling" : named;
  for (const each of $("#pages").children) each.hidden = each.id !== page;
  $("#viewer").hidden = true;
  $("#pages").scrollTop = 0;
  $("#to-live").classList.toggle("here", page === "live");
  $("#to-missions").classList.toggle("here", page === "history" || page === "telling");
  $("#to-site").classList.toggle("here", page === "rounds");
  if (page === "rounds") showSite().catch(complain);
  if (page === "history") listMissions(0).catch(complain);
  if (page === "telling") tellStory(missionShown()).catch(complain);
}
window.onhashchange = showPage;
