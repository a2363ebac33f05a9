// Plotly's charts. Its script is large, so it is fetched when the first is drawn.

import { h, number, percent } from "./dom.js";

const COLOR_SCALE = [[0, "#9bd9d0"], [0.5, "#0f766e"], [1, "#16213e"]];
let loading;

// Plotly reads a few tags and templates in text.
const escapeText = (text) => text.replace(/[&<>%]/g, (character) => `&#${character.charCodeAt(0)};`);

function plot(trace, xaxis, yaxis) {
  const node = h("div.chart");
  loading ??= new Promise((onload) => document.head.append(h("script", { src: "console/plotly.min.js", onload })));
  const axis = (title, more) => ({ title: { text: title }, gridcolor: "#edf0f4", zeroline: false, tickformat: ".3~%", automargin: true, ...more });
  const layout = {
    margin: { l: 55, r: 10, t: 10, b: 45 },
    font: { family: "system-ui, sans-serif", size: 12, color: "#5d6878" },
    hoverlabel: { bgcolor: "#fff", align: "left" },
    xaxis: axis(...xaxis),
    yaxis: axis(...yaxis),
  };
  // It is drawn once it has a size, and again when that changes.
  const observer = new ResizeObserver(async () => {
    await loading;
    if (node.isConnected) return Plotly.newPlot(node, [{ hoverinfo: "text", ...trace }], { ...layout }, { displayModeBar: false });
    observer.disconnect();
    Plotly.purge(node);
  });
  observer.observe(node);
  return node;
}

export function scatter(rules) {
  const measure = (name) => rules.map((rule) => rule.measures[name]);
  const side = (rule, name) => (rule[`${name}_negated`] ? "not " : "") + escapeText((rule[`${name}_labels`] ?? rule[name]).join(", "));
  const text = rules.map((rule) => {
    const { support, confidence, lift } = rule.measures;
    return `${side(rule, "antecedent")}<br>⇒ <b>${side(rule, "consequent")}</b><br>support ${percent(support)}, confidence ${percent(confidence)}, lift ${number(lift)}`;
  });
  const colorbar = { title: { text: "Lift" }, thickness: 10, outlinewidth: 0 };
  const marker = { size: rules.length > 200 ? 6 : 10, opacity: 0.8, color: measure("lift"), colorscale: COLOR_SCALE, colorbar };
  const isWide = Math.max(...measure("support")) > 30 * Math.min(...measure("support"));
  return plot({ x: measure("support"), y: measure("confidence"), text, mode: "markers", marker }, ["Support", isWide && { type: "log", dtick: "D2" }], ["Confidence"]);
}

export function precisionRecall(curve) {
  const text = curve.map(({ threshold, precision, recall }) => `threshold ${number(threshold)}<br>precision ${percent(precision)}, recall ${percent(recall)}`);
  const trace = { x: curve.map((point) => point.recall), y: curve.map((point) => point.precision), text, mode: curve.length > 30 ? "lines" : "lines+markers", line: { color: "#0f766e" } };
  return plot(trace, ["Recall", { range: [0, 1.02] }], ["Precision", { range: [0, 1.02] }]);
}
