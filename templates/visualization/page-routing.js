// Parse typed text and route it through the model, as Feature.encode_value and route_rows do.

const LEAF = -1;
const NO_BRANCH = -1;
const MISSING = "missing";
const UNSEEN = "unseen";
const INVALID = "invalid";
const MILLISECONDS_PER_DAY = 86400000;
const codes = model.features.map((feature) => new Map(feature.codes));

const isLeaf = (node) => nodes.feature[node] === LEAF;
const hasThresholds = (column) => ["number", "date"].includes(model.features[column].kind);
const stripSpace = (text) => stripPadding(text, (character) => /\p{White_Space}/u.test(character));

// Return a number or a category code, or else MISSING, UNSEEN or INVALID.
function encodeValue(column, text) {
  const feature = model.features[column];
  if (feature.kind === "text" || feature.kind === "boolean") {
    const code = findCategory(column, text, feature.trim);
    // Like `predict` on a CSV file, ignore padding that the training file did not have.
    return code === UNSEEN ? findCategory(column, text, model.padding) : code;
  }
  if (model.missingMarkers.includes(stripSpace(text).toLowerCase())) return MISSING;
  if (feature.kind === "date") return parseDate(stripSpace(text));
  const number = parseNumber(feature, text);
  if (feature.kind === "number" || typeof number !== "number") return number;
  return codes[column].get(number) ?? UNSEEN;
}

function findCategory(column, text, padding) {
  const { kind, ignoreCase } = model.features[column];
  let key = stripPadding(text, (character) => padding.includes(character));
  if (kind === "boolean" || ignoreCase) key = key.replace(/[A-Z]/g, (c) => c.toLowerCase());
  return key === "" ? MISSING : (codes[column].get(key) ?? UNSEEN);
}

function parseNumber(feature, text) {
  const cleaned = [...text].filter((character) => !feature.drop.includes(character)).join("");
  if (/\P{ASCII}/u.test(cleaned)) return INVALID;
  const numeral = stripSpace(cleaned).toLowerCase().replaceAll(feature.decimal, ".");
  if (/^[+-]?nan$/.test(numeral)) return MISSING;
  if (/^[+-]?inf(inity)?$/.test(numeral)) return numeral[0] === "-" ? -Infinity : Infinity;
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/.test(numeral) ? Number(numeral) : INVALID;
}

function parseDate(text) {
  const day = /^(?!0000)\d{4}-\d\d-\d\d(?=[T ]|$)/.exec(text)?.[0];
  const date = new Date(`${day}T00:00:00Z`);
  // Date turns February 30 into a day of March.
  return date.toJSON()?.startsWith(day) ? date.getTime() / MILLISECONDS_PER_DAY : INVALID;
}

function stripPadding(text, isPadding) {
  let [start, end] = [0, text.length];
  while (start < end && isPadding(text[start])) start++;
  while (start < end && isPadding(text[end - 1])) end--;
  return text.slice(start, end);
}

// Return the terminal node: a leaf, or a split with no branch for the row's value.
function routeRow(values) {
  if (model.table) {
    const index = model.table.cells.findIndex((cells) => cells.every((c) => matchCell(c, values)));
    return 1 + (index < 0 ? model.table.cells.length : index);
  }
  let node = 0;
  while (!isLeaf(node)) {
    const branch = selectBranch(node, values[nodes.feature[node]]);
    if (branch === NO_BRANCH) break;
    node = nodes.firstChild[node] + branch;
  }
  return node;
}

function matchCell([column, intervals, cellCodes, isNegated, matchesMissing], values) {
  const value = values[column];
  if (value === MISSING) return matchesMissing;
  if (!hasThresholds(column)) return cellCodes.includes(value) !== isNegated;
  return intervals.some(([low, high]) => (low === null || value > low) && value <= (high ?? value));
}

function selectBranch(split, value) {
  if (value === MISSING) return nodes.missingBranch[split];
  if (hasThresholds(nodes.feature[split]))
    return value <= (nodes.threshold[split] ?? value) ? 0 : 1;
  const branches = nodes.categoryCodes.slice(nodes.firstChild[split], nodes.firstChild[split + 1]);
  const branch = branches.findIndex((branchCodes) => branchCodes.includes(value));
  return branch < 0 ? nodes.unseenBranch[split] : branch;
}

function getPath(terminalNode) {
  const path = [];
  for (let node = terminalNode; node >= 0; node = nodes.parent[node]) path.push(node);
  return path.reverse();
}
