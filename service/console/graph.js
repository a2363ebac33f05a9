// The first rules as a graph: items point to the rules that need them, and rules to the items that they predict.

import { h, number, percent } from "./dom.js";

const WIDTH = 580;
const HEIGHT = 380;
const MAX_ITEMS = 18;
const MAX_RULES = 20;
const MAX_LABEL_LENGTH = 22;

function build(rules) {
  const items = new Map();
  const dots = [];
  const edges = [];
  const nonRedundant = rules.filter((rule) => !rule.redundant);
  for (const rule of (nonRedundant.length ? nonRedundant : rules).slice(0, MAX_RULES)) {
    if (dots.length && new Set([...items.keys(), ...rule.antecedent, ...rule.consequent]).size > MAX_ITEMS) break;
    const dot = { rule, width: 14 };
    dots.push(dot);
    for (const side of ["antecedent", "consequent"]) {
      rule[side].forEach((name, position) => {
        const label = rule[`${side}_labels`]?.[position] ?? name;
        const text = label.length > MAX_LABEL_LENGTH ? `${label.slice(0, MAX_LABEL_LENGTH - 1)}…` : label;
        if (!items.has(name)) items.set(name, { name, label, text, width: 7 * text.length + 8, degree: 0 });
        items.get(name).degree++;
        edges.push(side === "antecedent" ? [items.get(name), dot] : [dot, items.get(name)]);
      });
    }
  }
  return { items: [...items.values()], dots, edges };
}

function move(a, b, dx, dy) {
  a.x += dx;
  a.y += dy;
  b.x -= dx;
  b.y -= dy;
}

const pairsOf = (nodes) => nodes.flatMap((a, position) => nodes.slice(position + 1).map((b) => [a, b]));

// Nodes repel and edges pull. The start is a spiral, so the same rules give the same picture.
function forceLayout(nodes, edges) {
  nodes.forEach((node, i) => {
    const radius = 25 * Math.sqrt(i);
    const angle = 2.4 * i; // the golden angle, which spaces the nodes evenly
    node.x = radius * Math.cos(angle);
    node.y = radius * Math.sin(angle);
  });
  const pairs = pairsOf(nodes);
  for (let temperature = 1; temperature > 0.02; temperature *= 0.99) {
    for (const [a, b] of pairs) {
      const repulsion = a.rule || b.rule ? 90 : 700;
      const squaredDistance = (a.x - b.x) ** 2 + (a.y - b.y) ** 2;
      const force = (repulsion * temperature) / Math.max(100, squaredDistance);
      move(a, b, (a.x - b.x) * force, (a.y - b.y) * force);
    }
    for (const [a, b] of edges) {
      const pull = (0.08 * temperature) / Math.sqrt((a.rule ? b : a).degree); // or the commonest items would end in a heap
      move(a, b, pull * (b.x - a.x), pull * (b.y - a.y));
    }
    for (const node of nodes) Object.assign(node, { x: node.x * (1 - 0.025 * temperature), y: node.y * (1 - 0.035 * temperature) });
  }
}

// Stretch to the frame, and then separate the labels that overlap.
function fit(nodes) {
  for (const [axis, size, margin] of [["x", WIDTH, 60], ["y", HEIGHT, 24]]) {
    const coordinates = nodes.map((node) => node[axis]);
    const low = Math.min(...coordinates);
    const high = Math.max(...coordinates);
    for (const node of nodes) node[axis] = margin + ((size - 2 * margin) * (node[axis] - low)) / (high - low || 1);
  }
  const pairs = pairsOf(nodes);
  for (let round = 0; round < 80; round++) {
    for (const [a, b] of pairs) {
      const overlaps = Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.rule && b.rule ? 14 : 25);
      if (overlaps) move(a, b, Math.sign(a.x - b.x) / 2, Math.sign(a.y - b.y) || 1);
    }
    for (const node of nodes) {
      node.x = Math.min(Math.max(node.x, node.width / 2), WIDTH - node.width / 2);
      node.y = Math.min(Math.max(node.y, 20), HEIGHT - 8);
    }
  }
}

export function itemGraph(rules, onItem) {
  const { items, dots, edges } = build(rules);
  forceLayout([...items, ...dots], edges);
  fit([...items, ...dots]);
  const arrow = h("marker", { id: "arrow", viewBox: "0 0 8 8", refX: 14, refY: 4, markerWidth: 7, markerHeight: 7, orient: "auto" }, h("path", { d: "M0 0L8 4L0 8z", fill: "#5d6878" }));
  const lines = edges.map(([a, b]) => h("line", { x1: a.x, y1: a.y, x2: b.x, y2: b.y, "marker-end": a.rule && "url(#arrow)" }));
  const circles = dots.map(({ x, y, rule: { rank, measures } }) =>
    h("circle", { cx: x, cy: y, r: 3 + 4 * measures.confidence, fill: "#2fa79b" }, h("title", `Rule ${rank}: confidence ${percent(measures.confidence)}, lift ${number(measures.lift)}`)));
  const labels = items.map(({ x, y, name, label, text }) =>
    h("g", { onclick: () => onItem(name) }, h("title", label), h("circle", { cx: x, cy: y, r: 3.5 }), h("text", { x, y: y - 8 }, text)));
  return [
    h("svg.chart.graph", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, role: "img", "aria-label": "Item graph" }, arrow, lines, circles, labels),
    h("small", `The table's first ${dots.length} rules${rules.some((rule) => rule.redundant) ? " that are not redundant" : ""}, as green dots. Click an item to see its rules.`),
  ];
}
