// The site: its patrols, its inventory and the standing orders.
function orderRow(order) {
  const remove = el("button", { type: "button" }, "Remove");
  remove.onclick = async () => (await command("DELETE", `/v1/orders/${order.number}`)) && showOrders();
  const due = order.due ? `next ${order.due.slice(0, 16).replace("T", " ")}` : "waiting for the clock to be set";
  const expected = order.expect ? `, expecting ${order.expect}` : "";
  return el("li", {}, el("span", {}, `${order.when}: ${order.question} (${due}${expected})`), remove);
}

async function showOrders() {
  const { orders, runs } = (await read("/v1/orders", "json", () => pageIs("rounds"), "#patrolling")) ?? { orders: [], runs: [] };
  showAll("#orders", orders, orderRow);
  showAll("#runs", runs, (run) =>
    el("li", {}, `${run.due.slice(0, 16).replace("T", " ")} ${run.question} ${run.outcome}: ${run.answer ?? run.reason}`));
}

async function showSite() {
  await showOrders();
  const patrols = await read("/console/patrols", "text", () => pageIs("rounds"), "#patrolling");
  if (patrols) showMarkup("#patrols", patrols);
}

$("#patrol").onclick = async () => {
  if (await command("POST", "/v1/patrols")) location.hash = "";
};
$("#ordering").onsubmit = async (event) => {
  event.preventDefault();
  if (await command("POST", "/v1/orders", { order: $("#order").value, expect: $("#expect").value.trim() || null })) {
    $("#ordering").reset();
    await showOrders().catch(told);
  }
};
