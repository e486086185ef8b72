// Render the tree. Only the rows near the viewport are in the DOM, so any size stays fast.

const OVERSCAN_ROWS = 60;
const [MIN_ZOOM, MAX_ZOOM, ZOOM_STEP] = [0.05, 2, 1.3];
const MARGIN = 16; // around #canvas, in screen pixels
const LEAF_COUNT_WIDTH = 120; // beside a collapsed split
const view = document.getElementById("view");
const canvas = document.getElementById("canvas");
const tree = document.getElementById("tree");
const truncatedTexts = new Map(nodes.truncatedTexts);
const nodeCount = nodes.parent.length;
const depth = new Int32Array(nodeCount);
for (let node = 1; node < nodeCount; node++) depth[node] = depth[nodes.parent[node]] + 1;

const expanded = Uint8Array.from(depth, (level) => level < model.initialDepth);
const rowIndex = new Int32Array(nodeCount); // -1 below a collapsed split
let rows = []; // the nodes on each row, from left to right
let treeWidth = 0;
let zoom = 1;
let isFitted = true; // then the zoom follows the size of the window
let renderedTopRow = 0;
let currentNode = 0; // the last one that was clicked or highlighted
let highlightedPath = [];
let expandedForPath = [];

const isExpanded = (node) => !isLeaf(node) && expanded[node] === 1;
const getRight = (node) => nodes.left[node] + nodes.width[node];
const getTop = (node) => rowIndex[node] * model.sizes.row;
const getMiddle = (node) => getTop(node) + model.sizes.box / 2;
const getTopRow = () => Math.floor(view.scrollTop / zoom / model.sizes.row);
const getRuleId = (node) => (model.table ? model.table.ruleIds[node] : node);
const getClass = (node) => model.classes[nodes.prediction[node]];
const clampValue = (value, low, high) => Math.max(Math.min(value, high), low);

function getTitle(node) {
  if (isLeaf(node)) return getClass(node).name;
  return model.table?.title ?? model.featureNames[nodes.feature[node]];
}

function createElement(tag, className, text = "", pixels = {}) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.textContent = text;
  for (const [name, value] of Object.entries(pixels)) element.style[name] = `${value}px`;
  return element;
}

function createTruncated(tag, className, text, pixels) {
  const element = createElement(tag, className, truncatedTexts.get(text) ?? text, pixels);
  if (truncatedTexts.has(text)) element.title = text;
  return element;
}

function computeRows() {
  [rows, treeWidth] = [[], 0];
  rowIndex.fill(-1);
  let row = [];
  for (const stack = [0]; stack.length;) {
    const node = stack.pop();
    rowIndex[node] = rows.length;
    row.push(node);
    if (isExpanded(node)) {
      const first = nodes.firstChild[node];
      for (let child = nodes.firstChild[node + 1] - 1; child >= first; child--) stack.push(child);
    } else {
      treeWidth = Math.max(treeWidth, getRight(node) + (isLeaf(node) ? 0 : LEAF_COUNT_WIDTH));
      rows.push(row);
      row = [];
    }
    treeWidth = Math.max(treeWidth, getRight(node));
  }
  applyZoom(zoom);
}

function applyZoom(requested) {
  zoom = clampValue(requested, MIN_ZOOM, MAX_ZOOM);
  const height = rows.length * model.sizes.row;
  Object.assign(tree.style, { width: `${treeWidth}px`, height: `${height}px`, scale: `${zoom}` });
  Object.assign(canvas.style, { width: `${treeWidth * zoom}px`, height: `${height * zoom}px` });
}

function renderRows() {
  renderedTopRow = getTopRow();
  const first = clampValue(renderedTopRow - OVERSCAN_ROWS, 0, rows.length - 1);
  const end =
    renderedTopRow + Math.ceil(view.clientHeight / zoom / model.sizes.row) + OVERSCAN_ROWS;
  const visibleNodes = rows.slice(first, end).flat();
  const ancestors = getPath(visibleNodes[0]).slice(0, -1);
  // Removing the focused element would send the next key press to the page instead of the tree.
  const focusedId = tree.contains(document.activeElement) ? document.activeElement.id : null;
  const focusedNode = Number(focusedId?.replace("node-", ""));
  if (rowIndex[focusedNode] >= end) visibleNodes.push(focusedNode);
  else if (rowIndex[focusedNode] >= 0 && rowIndex[focusedNode] < first) {
    visibleNodes.unshift(focusedNode);
  }

  const highlighted = new Set(highlightedPath);
  const fragment = document.createDocumentFragment();
  for (const split of new Set([...ancestors, ...visibleNodes].filter(isExpanded))) {
    fragment.append(createConnector(split, nodes.firstChild[split + 1] - 1, "connector"));
  }
  for (const node of visibleNodes) {
    if (node) fragment.append(...createEdge(node, highlighted.has(node)));
    fragment.append(createBox(node, highlighted.has(node)));
  }
  for (const node of highlightedPath.slice(1).filter((node) => rowIndex[node] >= 0)) {
    fragment.append(createConnector(nodes.parent[node], node, "connector highlighted"));
  }
  tree.replaceChildren(fragment);
  if (focusedId) (document.getElementById(focusedId) ?? view).focus({ preventScroll: true });
}

// Return the line from a split down to the edge of `child`.
function createConnector(split, child, className) {
  const [left, top] = [getRight(split), getMiddle(split)];
  const height = Math.max(getMiddle(child) - top - 8, 0);
  return createElement("div", className, "", { left, top, height });
}

function createEdge(node, isHighlighted) {
  const split = nodes.parent[node];
  const [left, top] = [getRight(split) + model.sizes.connector, getMiddle(node)];
  const line = createElement("div", "line", "", { left, top, width: nodes.left[node] - left });
  line.classList.toggle("curved", rowIndex[node] > rowIndex[split]);
  const elements = [line, createTruncated("div", "edge", nodes.edge[node], { left, top })];
  for (const element of elements) element.classList.toggle("highlighted", isHighlighted);
  return elements;
}

function createBox(node, isHighlighted) {
  const position = { left: nodes.left[node], top: getTop(node), width: nodes.width[node] };
  const box = createElement("button", "node", "", position);
  box.id = `node-${node}`;
  box.classList.toggle("highlighted", isHighlighted);
  const support = createElement("span", "support");
  const id = getRuleId(node) === null ? "" : `#${getRuleId(node)}`;
  support.append(createTruncated("span", "", nodes.support[node]), createElement("span", "", id));
  box.append(createTruncated("b", "", getTitle(node)), support);
  if (!model.table) {
    const [bar, tooltipLines] = [box.appendChild(createElement("span", "bar")), [getTitle(node)]];
    for (const [classIndex, fraction] of nodes.classBar[node]) {
      const { outcome, color } = model.classes[classIndex];
      const segment = bar.appendChild(createElement("i", ""));
      Object.assign(segment.style, { width: `${100 * fraction}%`, background: color });
      tooltipLines.push(`${outcome} in ${(100 * fraction).toFixed(1)}% of the rows`);
    }
    box.title = tooltipLines.join("\n");
  }
  if (isLeaf(node)) {
    applyClassColor(box, getClass(node));
    box.onclick = () => searchRuleId(getRuleId(node));
    return box;
  }
  box.setAttribute("aria-expanded", isExpanded(node));
  if (!isExpanded(node)) {
    const count = nodes.leafCount[node].toLocaleString("en");
    box.append(createElement("span", "leaf-count", `${count} rules`));
  }
  box.onclick = () => changeExpansion((currentNode = node), () => (expanded[node] ^= 1));
  return box;
}

function applyClassColor(element, modelClass) {
  element.style.backgroundColor = modelClass?.tint ?? "";
  element.style.borderColor = modelClass?.color ?? "";
}

// Return the position of a box's top left corner in the viewport.
function getViewPosition(node) {
  const [x, y] = [nodes.left[node] * zoom, getTop(node) * zoom];
  return [MARGIN + x - view.scrollLeft, MARGIN + y - view.scrollTop];
}

function isInView(node) {
  const [x, y] = getViewPosition(node);
  const isInColumn = x + nodes.width[node] * zoom > 0 && x < view.clientWidth;
  const isInRow = y + model.sizes.box * zoom > 0 && y < view.clientHeight;
  return rowIndex[node] >= 0 && isInColumn && isInRow;
}

// Scroll so that a box is at (x, y) in the viewport, or as near as shows all of it.
function moveNode(node, [x, y]) {
  const maxX = view.clientWidth - nodes.width[node] * zoom - MARGIN;
  const maxY = view.clientHeight - model.sizes.box * zoom - MARGIN;
  view.scrollLeft = MARGIN + nodes.left[node] * zoom - clampValue(x, MARGIN, maxX);
  view.scrollTop = MARGIN + getTop(node) * zoom - clampValue(y, MARGIN, maxY);
  renderRows();
}

// Return the node that stays in view when the layout changes.
function selectAnchor() {
  if (isInView(currentNode)) return currentNode;
  const nearby = rows
    .slice(Math.min(getTopRow(), rows.length - 1))
    .slice(0, OVERSCAN_ROWS)
    .flat();
  return nearby.find(isInView) ?? nearby[0];
}

function changeExpansion(anchor, change) {
  const position = getViewPosition(anchor);
  [expandedForPath, isFitted] = [[], false];
  change();
  computeRows();
  moveNode(
    getPath(anchor).findLast((node) => rowIndex[node] >= 0),
    position,
  );
}

// Highlight the path to a node, or nothing for null. Collapse what the previous path expanded.
function highlightPath(terminalNode) {
  highlightedPath = terminalNode === null ? [] : getPath(terminalNode);
  const anchor = selectAnchor();
  const anchorPosition = getViewPosition(anchor);
  for (const node of expandedForPath) expanded[node] = 0;
  expandedForPath = highlightedPath.slice(0, -1).filter((node) => !expanded[node]);
  for (const node of expandedForPath) expanded[node] = 1;
  computeRows();
  if (terminalNode === null) {
    return moveNode(
      getPath(anchor).findLast((node) => rowIndex[node] >= 0),
      anchorPosition,
    );
  }
  currentNode = terminalNode;
  const target = [view.clientWidth * 0.6, view.clientHeight * 0.6];
  moveNode(terminalNode, isInView(terminalNode) ? getViewPosition(terminalNode) : target);
}

function fitTree() {
  const scales = [
    (view.offsetWidth - 2 * MARGIN - 2) / treeWidth,
    (view.offsetHeight - 2 * MARGIN - 2) / (rows.length * model.sizes.row),
  ];
  applyZoom(Math.min(...scales, 1));
  isFitted = true;
  view.scrollTo(0, 0);
  renderRows();
}

function zoomAroundNode(factor) {
  const anchor = selectAnchor();
  const position = getViewPosition(anchor);
  applyZoom(zoom * factor);
  isFitted = false;
  moveNode(anchor, position);
}

// Browsers report a touchpad pinch as a wheel event with ctrlKey.
function zoomAroundPointer(event) {
  if (!event.ctrlKey) return;
  event.preventDefault();
  const { left, top } = tree.getBoundingClientRect();
  const [previous, scrollLeft, scrollTop] = [zoom, view.scrollLeft, view.scrollTop];
  applyZoom(zoom * ZOOM_STEP ** clampValue(-event.deltaY / 50, -1, 1));
  isFitted = false;
  view.scrollLeft = scrollLeft + (event.clientX - left) * (zoom / previous - 1);
  view.scrollTop = scrollTop + (event.clientY - top) * (zoom / previous - 1);
  renderRows();
}

function toggleFullWidth({ currentTarget }) {
  currentTarget.ariaPressed = document.body.classList.toggle("full-width");
  updateViewport();
}

function updateViewport() {
  if (isFitted && !expandedForPath.length) fitTree();
  else renderRows();
}

const clickHandlers = {
  expand: () => changeExpansion(selectAnchor(), () => expanded.fill(1)),
  collapse: () => changeExpansion(selectAnchor(), () => expanded.fill(0, 1)),
  "zoom-in": () => zoomAroundNode(ZOOM_STEP),
  "zoom-out": () => zoomAroundNode(1 / ZOOM_STEP),
  fit: fitTree,
  widen: toggleFullWidth,
};
for (const id in clickHandlers) document.getElementById(id).onclick = clickHandlers[id];
view.addEventListener("wheel", zoomAroundPointer, { passive: false });
view.onscroll = () => Math.abs(getTopRow() - renderedTopRow) > OVERSCAN_ROWS / 2 && renderRows();
window.onresize = updateViewport;
computeRows();
fitTree();
