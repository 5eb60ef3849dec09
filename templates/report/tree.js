// Unfolds each decision tree on demand from its diagram. A tree can have 2^100 paths, so a place in it
// is made only when its parent is first unfolded. The drawing is that of tree_picture.py.
"use strict";

const UNFOLDED_AT_ONCE = 6;
const LEAST_SCALE = 0.8;
const HELP = "Click a sensor to fold or unfold it. The arrow keys move through the tree.";

function add(parent, name, attributes, text) {
  const element = document.createElementNS(parent.namespaceURI, name);
  for (const [key, value] of Object.entries(attributes)) element.setAttribute(key, value);
  if (text !== undefined) element.textContent = text;
  return parent.appendChild(element);
}

function newPlace(data, ref, tag, parent) {
  const [kind, lines, title, width, height, nextState] =
    data.boxes[data.nodes[ref][0]];
  const [text, silent, tagWidth] = parent ? data.tags[tag] : ["", false, 0];
  return {
    ref, parent, children: null, open: false, weight: 1, note: "",
    box: { kind, lines, title, width, height, nextState },
    tag: { text, silent, width: tagWidth },
  };
}

function childrenOf(data, place) {
  if (!place.children) {
    const node = data.nodes[place.ref];
    place.children = [];
    for (let i = 1; i < node.length; i += 2) {
      place.children.push(newPlace(data, node[i + 1], node[i], place));
    }
  }
  return place.children;
}

// Returns the root, and the nodes whose probabilities are known, the likeliest first.
function plant(data) {
  const places = [newPlace(data, data.root, null, null)];
  for (const index of data.likeliest) places.push(...childrenOf(data, places[index]));
  places.forEach((place, i) => Object.assign(place, { weight: data.weights[i], note: data.notes[i] }));
  const likeliest = data.likeliest.map((index) => places[index]);
  for (const place of likeliest.slice(0, data.shown)) place.open = true;
  return { root: places[0], likeliest };
}

function isUnfolded(place) {
  return place.ref < 0 || (place.open && place.children.every(isUnfolded));
}

// Pushes siblings together until their outlines meet, and returns the whole tree's outline.
function pack(visible, gap, leastSlot) {
  for (const place of [...visible].reverse()) {
    const below = [];
    const children = place.open ? place.children : [];
    for (const child of children) {
      const facing = child.outline.slice(0, below.length);
      const shift = Math.max(0, ...facing.map(([left], level) => below[level][1] + gap - left));
      child.outline.forEach(([left, right], level) => {
        below[level] = [below[level] ? below[level][0] : left + shift, right + shift];
      });
      child.offset = shift;
    }
    const middle = children.length ? children.at(-1).offset / 2 : 0;
    for (const child of children) child.offset -= middle;
    const half = Math.max(place.box.width, place.tag.width, leastSlot) / 2;
    place.outline = [[-half, half], ...below.map(([left, right]) => [left - middle, right - middle])];
  }
  return visible[0].outline;
}

function layOut(root, [gap, margin, leastSlot, betweenLevels]) {
  const visible = [root];
  for (const place of visible) if (place.open) visible.push(...place.children);
  const outline = pack(visible, gap, leastSlot);
  const left = Math.min(...outline.map((edges) => edges[0]));
  const right = Math.max(...outline.map((edges) => edges[1]));
  const width = Math.ceil(right - left) + 2 * margin;
  const tallest = outline.map(() => 0);
  for (const place of visible) {
    place.level = place.parent ? place.parent.level + 1 : 0;
    place.middle = place.parent ? place.parent.middle + place.offset : (width - left - right) / 2;
    tallest[place.level] = Math.max(tallest[place.level], place.box.height);
  }
  const tops = [margin];
  for (const height of tallest) tops.push(tops.at(-1) + height + betweenLevels);
  for (const place of visible) [place.x, place.y] = [Math.floor(place.middle), tops[place.level]];
  return { visible, width, height: tops.at(-1) - betweenLevels + 2 * margin };
}

function drawArc(svg, { parent, x, y, tag, weight }) {
  const start = `M${parent.x} ${parent.y + parent.box.height}V${y - 50}`;
  add(svg, "path", {
    class: tag.silent ? "arc silent" : "arc",
    "stroke-width": weight.toFixed(1),
    d: `${start}C${parent.x} ${y - 28} ${x} ${y - 44} ${x} ${y - 23}V${y}`,
  });
}

function drawPlace(svg, place) {
  const { box, tag } = place;
  const note = (place.ref >= 0 ? `+ ${place.note}` : place.note).trim();
  const group = add(svg, "g", { class: box.kind, transform: `translate(${place.x} ${place.y})` });
  if (box.title) add(group, "title", {}, box.title);
  if (place.parent) {
    const label = add(group, "g", { class: tag.silent ? "tag silent" : "tag" });
    add(label, "rect", { x: -tag.width / 2, y: -23, width: tag.width, height: 16, rx: 4 });
    add(label, "text", { y: -11 }, tag.text);
  }
  const rx = place.ref >= 0 ? 12 : 2;
  add(group, "rect", { x: -box.width / 2, width: box.width, height: box.height, rx });
  box.lines.forEach((line, i) => add(group, "text", { y: 17 + 15 * i }, line));
  if (note && !place.open) add(group, "text", { class: "note", y: box.height + 13 }, note);
  return group;
}

// Scrolls a picture that is larger than its frame, and never the page.
function centre(element) {
  const frame = element.closest(".frame");
  const [part, view] = [element, frame].map((one) => one.getBoundingClientRect());
  frame.scrollLeft += (part.left + part.right - view.left - view.right) / 2;
  frame.scrollTop += (part.top + part.bottom - view.top - view.bottom) / 2;
}

// Returns the readings that lead to a place, and what happens there.
function pathText(place, unit) {
  const readings = [];
  for (let at = place; at.parent; at = at.parent) {
    const sensor = at.parent.box.title || at.parent.box.lines[0];
    readings.unshift(at.tag.silent ? `${sensor} gives no reading` : `${sensor} = ${at.tag.text}`);
  }
  const text = place.box.title || place.box.lines.join(", ");
  const share = place.note && `. This is the path of ${place.note} of ${unit}.`;
  const lead = readings.length ? `If ${readings.join(", ")}` : "First";
  return `${lead}: ${place.ref >= 0 ? "read " : ""}${text}${share}`;
}

// `goTo` shows another state of a controller, for a leaf that leads to one.
function enlivenTree(figure, goTo) {
  const data = JSON.parse(figure.querySelector("script").textContent);
  const frame = figure.querySelector(".frame");
  const svg = frame.querySelector("svg");
  const path = figure.querySelector(".path");
  const button = (action) => figure.querySelector(`[data-action=${action}]`);
  let tree = plantToFit();
  let visible, current, scale, drawnHeight;

  // On a narrow screen, start with less unfolded.
  function plantToFit() {
    for (let shown = data.shown; ; shown -= 1) {
      const planted = plant({ ...data, shown });
      const { width } = layOut(planted.root, data.spacing);
      if (shown <= 1 || width * LEAST_SCALE <= frame.clientWidth) return planted;
    }
  }

  function drawParts() {
    const layout = layOut(tree.root, data.spacing);
    visible = layout.visible;
    svg.replaceChildren();
    for (const place of visible.slice(1)) drawArc(svg, place);
    for (const place of visible) {
      place.element = drawPlace(svg, place);
      makeItem(place);
    }
    button("more").disabled = tree.likeliest.every((place) => place.open);
    return layout;
  }

  function setView(left, width, height) {
    drawnHeight = height;
    svg.setAttribute("viewBox", `${left} 0 ${width} ${height}`);
    svg.style.cssText = `width:${width * scale}px;height:${height * scale}px`;
  }

  function drawCentred() {
    current = tree.root;
    const { width, height } = drawParts();
    scale = Math.min(1, Math.max(LEAST_SCALE, (frame.clientWidth - 1) / width));
    setView(0, width, height);
    centre(tree.root.element);
    path.textContent = goTo ? `Click a box to go to its state. ${HELP}` : HELP;
  }

  // The node stays under the pointer. For that the picture keeps its scale, never gets lower, and
  // gains empty room at either side where the frame could not scroll far enough.
  function toggle(place) {
    const centreOf = () => {
      const { left, right } = place.element.getBoundingClientRect();
      return (left + right) / 2;
    };
    const before = centreOf();
    const inFrame = (before - frame.getBoundingClientRect().left - frame.clientLeft) / scale;
    childrenOf(data, place);
    place.open = !place.open;
    current = place;
    const { width, height } = drawParts();
    const viewLeft = place.x - inFrame;
    const left = Math.min(0, viewLeft);
    const right = Math.max(width, viewLeft + frame.clientWidth / scale);
    setView(left, right - left, Math.max(height, drawnHeight));
    frame.scrollLeft += centreOf() - before;
    place.element.focus({ preventScroll: true });
  }

  function activate(place) {
    if (place.ref >= 0) toggle(place);
    else if (place.box.nextState !== null) goTo(place.box.nextState);
  }

  // Only the current place is a stop for Tab. The arrow keys reach the others.
  function makeItem(place) {
    const { element } = place;
    element.setAttribute("role", "treeitem");
    element.setAttribute("aria-level", place.level + 1);
    element.setAttribute("tabindex", place === current ? 0 : -1);
    if (place.ref >= 0) element.setAttribute("aria-expanded", place.open);
    if (place.box.nextState !== null) element.setAttribute("data-next", place.box.nextState);
    element.onclick = () => activate(place);
  }

  function neighbour(key) {
    if (key === "ArrowUp") return current.parent;
    if (key === "Home") return tree.root;
    if (key === "ArrowDown") {
      if (current.ref >= 0 && !current.open) toggle(current);
      return current.children?.[0];
    }
    const beside = visible[visible.indexOf(current) + (key === "ArrowLeft" ? -1 : 1)];
    return beside?.level === current.level ? beside : null;
  }

  frame.onkeydown = (event) => {
    if (event.target !== current.element || event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter" || event.key === " ") activate(current);
    else if (/^(Arrow|Home)/.test(event.key)) neighbour(event.key)?.element.focus();
    else return;
    event.preventDefault();
  };
  frame.addEventListener("focusin", (event) => {
    const place = visible.find((one) => one.element === event.target);
    if (!place) return;
    current.element.setAttribute("tabindex", -1);
    current = place;
    place.element.setAttribute("tabindex", 0);
    path.textContent = pathText(place, data.unit);
  });
  button("more").onclick = () => {
    const next = tree.likeliest.filter((place) => !place.open).slice(0, UNFOLDED_AT_ONCE);
    for (const place of next) place.open = true;
    drawCentred();
  };
  button("fold").onclick = () => {
    tree = plant({ ...data, shown: 0 });
    drawCentred();
  };
  button("reset").onclick = () => {
    tree = plantToFit();
    drawCentred();
  };
  svg.setAttribute("role", "tree");
  // A tree that is small enough to be seen whole needs no buttons.
  figure.querySelector(".controls").hidden = isUnfolded(tree.root);
  path.hidden = data.root < 0;
  drawCentred();
  return { focusRoot: () => tree.root.element.focus() };
}
