// The items and their dependencies, from left to right.
/* exported graphView, legend, zoomButtons */

const NODE = { width: 184, height: 46, across: 232, down: 60 };

/**
 * A column and a row for each item. Each sits to the right of all that it needs, and near their
 * rows. A tall column is folded into several.
 * @param {Row[]} items
 */
function layOut(items) {
  const known = new Set(items.map((it) => it.id));
  const unmet = new Map(items.map((it) => [it.id, new Set(it.needs.filter((id) => known.has(id)))]));
  /** @type {Map<string, Row[]>} */
  const dependents = new Map(items.map((it) => [it.id, []]));
  for (const it of items) for (const id of unmet.get(it.id) ?? []) dependents.get(id)?.push(it);

  /** @type {Map<string, {x: number, y: number}>} */
  const places = new Map();
  /** @param {Row} item */
  const level = (item) => {
    const rows = item.needs.flatMap((id) => places.get(id)?.y ?? []);
    return rows.reduce((sum, y) => sum + y, 0) / (rows.length || 1);
  };
  const tallest = Math.max(8, Math.ceil(Math.sqrt(items.length * 2)));
  let [layer, column] = [items.filter((it) => !unmet.get(it.id)?.size), 0];
  while (layer.length) {
    const sorted = layer.map((item) => ({ item, y: level(item) })).sort((a, b) => a.y - b.y);
    const height = Math.ceil(sorted.length / Math.ceil(sorted.length / tallest));
    sorted.forEach(({ item }, at) => places.set(item.id, { x: (column + Math.floor(at / height)) * NODE.across, y: (at % height) * NODE.down }));
    column += Math.ceil(sorted.length / height);
    layer = layer.flatMap(({ id }) => (dependents.get(id) ?? []).filter((it) => unmet.get(it.id)?.delete(id) && !unmet.get(it.id)?.size));
  }
  return places;
}

/** @param {[string, string][]} keys */
function legend(keys) {
  return el("ul", { class: "legend" }, keys.map(([mood, name]) => el("li", { class: mood }, name)));
}

/** @param {(factor: number) => void} zoom */
function zoomButtons(zoom) {
  return el("div", { class: "buttons" }, button("Zoom out", () => zoom(1 / 1.6)), button("Zoom in", () => zoom(1.6)));
}

/** @returns {View} */
function graphView() {
  const canvas = el("div", { class: "canvas", tabindex: 0, "aria-label": "The graph of the items" });
  const path = el("p", { class: "soft" });
  /** @type {Map<string, SVGElement>} */
  const parts = new Map();
  let [width, height, scale] = [0, 0, 1];

  /** @param {number} factor */
  function zoom(factor) {
    scale = Math.min(2, Math.max(0.05, scale * factor));
    canvas.querySelector("svg")?.setAttribute("width", String(width * scale));
  }

  /** @param {Row[]} items */
  function draw(items) {
    const places = layOut(items);
    parts.clear();
    /** @param {string} key @param {SVGElement} part */
    const keep = (key, part) => parts.set(key, part) && part;
    /** @param {string} text @param {number} most */
    const cut = (text, most) => ([...text].length > most ? `${[...text].slice(0, most - 1).join("")}…` : text);
    const [edges, nodes] = [svg("g"), svg("g")];
    [width, height] = [0, 0];
    for (const { id, title, needs } of items) {
      const { x, y } = places.get(id) ?? { x: 0, y: 0 };
      [width, height] = [Math.max(width, x + NODE.width + 8), Math.max(height, y + NODE.down)];
      for (const [needed, from] of needs.map((it) => /** @type {const} */ ([it, places.get(it)]))) {
        if (!from) continue;
        const [x1, y1, y2] = [from.x + NODE.width, from.y + NODE.height / 2, y + NODE.height / 2];
        // One that passes a column runs between two rows, where it cannot seem to end.
        const [gap, gutter] = [NODE.across - NODE.width, y1 + NODE.down / 2];
        /** @param {number} left @param {number} from @param {number} to */
        const bend = (left, from, to) => `C${left + gap * 0.6} ${from} ${left + gap * 0.4} ${to} ${left + gap} ${to}`;
        const way = x - x1 > gap ? `${bend(x1, y1, gutter)}H${x - gap}${bend(x - gap, gutter, y2)}` : bend(x1, y1, y2);
        edges.append(keep(`${needed}\n${id}`, svg("path", { d: `M${x1} ${y1}${way}` })));
      }
      nodes.append(keep(id, svg("a", { href: link("item", id), transform: `translate(${x} ${y})` },
        svg("title", {}, `${id}: ${title}`), svg("rect", { width: NODE.width, height: NODE.height, rx: 8 }), svg("circle", { cx: 14, cy: 16, r: 4 }),
        svg("text", { x: 25, y: 20, class: "name" }, cut(id, 20)), svg("text", { x: 10, y: 37 }, cut(title, 26)))));
    }
    return svg("svg", { class: "graph", viewBox: `-4 -4 ${width} ${height}`, width: width * scale }, edges, nodes);
  }

  /** @param {Run} run */
  function update({ items, path: chain }) {
    fill(canvas, items.map((it) => [it.id, it.title, it.needs]), () => (items.length ? draw(items) : empty("No items", "The graph appears once there is a plan.")));
    const critical = new Set(chain.flatMap((id, at) => [id, `${chain[at - 1]}\n${id}`]));
    const states = new Map(items.map((it) => [it.id, it.state]));
    for (const [key, part] of parts) {
      const state = states.get(key);
      const look = `${state ? moodOf(state) : ""}${critical.has(key) ? " critical" : ""}`;
      if (part.getAttribute("class") === look) continue;
      part.setAttribute("class", look);
      if (state) part.setAttribute("aria-label", `${key}, ${GROUPS[moodOf(state)]}`);
    }
    const named = chain.length > 12 ? [...chain.slice(0, 6), `${chain.length - 9} more`, ...chain.slice(-3)] : chain;
    path.textContent = chain.length ? `Critical path: ${named.join(" → ")}` : "";
  }

  const keys = legend([...Object.entries(GROUPS).filter(([mood]) => mood !== "off").reverse(), ["critical", "critical path"]]);
  return { node: card("Graph", el("div", { class: "filters" }, keys, zoomButtons(zoom)), canvas, path), update };
}
