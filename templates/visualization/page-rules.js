// The rules as sentences: the list, its search, and the printed record.

const PAGE_SIZE = 100;
const searchField = document.getElementById("find");
const searchStatus = document.getElementById("search-status");
const ruleList = document.getElementById("rule-list");
const moreButton = document.getElementById("more");
const rules = model.rules.map(([node, detailId, ...ownClauses]) => ({
  node,
  detailId,
  ownClauses,
}));
const rulesById = new Map(rules.map((rule) => [getRuleId(rule.node), rule]));
const clauses = model.clauses.map(([column, text, allowsMissing]) => {
  const name = model.featureNames[column];
  return { column, name, text, allowsMissing };
});
const alternatives = new Intl.ListFormat("en-GB", { type: "disjunction" });
let matches = rules;

const formatRuleCount = (count) => `${count.toLocaleString("en")} rule${count === 1 ? "" : "s"}`;
const normalizeText = (text) => text.normalize("NFC").toLowerCase();

function getClauses(rule) {
  if (!rule.clauses) {
    const ids = [
      ...getPath(rule.node).map((node) => model.branchClauses[node]),
      ...rule.ownClauses,
    ];
    const entries = ids.filter((id) => id !== null).map((id) => [clauses[id].column, clauses[id]]);
    rule.clauses = [...new Map(entries).values()];
  }
  return rule.clauses;
}

function describeMissingValues(rule) {
  const describeRoute = (verb, allowsMissing) => {
    const names = getClauses(rule)
      .filter((c) => c.allowsMissing === allowsMissing)
      .map((c) => c.name);
    return names.length ? `${verb} if ${alternatives.format(names)} is missing.` : "";
  };
  return `${describeRoute("Still applies", true)} ${describeRoute("Does not apply", false)}`.trim();
}

// Return the rule's sentence and what it rests on, as two paragraphs.
function createRuleText(rule) {
  const sentence = createElement("p", "sentence");
  getClauses(rule).forEach(({ name, text }, index) => {
    sentence.append(index ? " and " : "If ", createElement("b", "", name), ` ${text}`);
  });
  const unconditional = rules.length > 1 ? "If no earlier rule matches, then " : "Always, ";
  const outcome = createElement("mark", "", getClass(rule.node).outcome);
  applyClassColor(outcome, getClass(rule.node));
  sentence.append(getClauses(rule).length ? ", then " : unconditional, outcome, ".");
  const details = [model.details[rule.detailId], describeMissingValues(rule)].filter(Boolean);
  return [sentence, createElement("p", "detail", details.join(model.table ? " \u00b7 " : " "))];
}

function createRuleItem(rule, idTag) {
  const item = createElement("li", "rule");
  item.append(createElement(idTag, "rule-id", `#${getRuleId(rule.node)}`), ...createRuleText(rule));
  return item;
}

function appendMatches() {
  for (const rule of matches.slice(ruleList.children.length).slice(0, PAGE_SIZE)) {
    const item = ruleList.appendChild(createRuleItem(rule, "button"));
    item.onclick = () => {
      markListItem(item);
      highlightPath(rule.node);
    };
  }
  moreButton.hidden = ruleList.children.length === matches.length;
}

function markListItem(item) {
  ruleList.querySelector("[aria-current]")?.removeAttribute("aria-current");
  item?.setAttribute("aria-current", true);
}

function showMatches(matchingRules, status) {
  matches = matchingRules;
  searchStatus.textContent = status;
  ruleList.replaceChildren();
  ruleList.parentElement.scrollTop = 0;
  appendMatches();
}

// A term matches the start of a word, so "male" does not find "female", nor "1" find "15".
function compileTerm(term) {
  const escaped = term.replace(/[$()*+.?[\\\]^{|}]/g, "\\$&");
  const start = /^[\p{sc=Latin}\d]/u.test(term) ? "(?<![\\p{sc=Latin}\\d])(?<!\\d\\.)" : "";
  return new RegExp(start + escaped + (/\d$/.test(term) ? "(?!\\.?\\d)" : ""), "u");
}

// Prefer rules that have all terms in one clause, so that "Pclass 1" finds that value of Pclass.
function filterRules(query) {
  const terms = normalizeText(query)
    .split(/[\s,]+/)
    .filter((term) => term && term !== "=");
  const patterns = terms.map(compileTerm);
  const matchText = (text) => patterns.map((pattern) => pattern.test(normalizeText(text)));
  const hits = new Map([
    ...clauses.map((clause) => [clause, matchText(`${clause.name} ${clause.text}`)]),
    ...model.classes.map((modelClass) => [modelClass, matchText(modelClass.outcome)]),
    ...(model.table ? model.details.map((text, id) => [id, matchText(text)]) : []),
  ]);
  const listHits = (rule) =>
    [...getClauses(rule), getClass(rule.node), rule.detailId].map((part) => hits.get(part) ?? []);
  const found = rules.filter((rule) => terms.every((_, i) => listHits(rule).some((hit) => hit[i])));
  const best = found.filter((rule) => listHits(rule).some((hit) => terms.every((_, i) => hit[i])));
  return best.length ? best : found;
}

function searchRules() {
  const query = searchField.value.trim();
  if (query === "" || query === "#") {
    const hasFallback = model.table ? rulesById.has(0) : !isLeaf(rules.at(-1).node);
    const count = formatRuleCount(rules.length) + (hasFallback ? ", fallbacks included" : "");
    showMatches(rules, `${count}. Select one to see it in the tree.`);
    return highlightPath(formNode);
  }
  const [, hasHash, digits] = /^(#?)\s*(\d+)$/.exec(query) ?? [];
  const id = Number(digits);
  const rule = rulesById.get(id);
  const found = [...new Set([...(rule ? [rule] : []), ...(hasHash ? [] : filterRules(query))])];
  if (!found.length && !model.table && id < nodeCount) {
    showMatches([], `#${id} is a question in the tree, not a rule: no case ends there.`);
    return highlightPath(id);
  }
  const count = `Found ${found.length.toLocaleString("en")} of ${formatRuleCount(rules.length)}.`;
  showMatches(found, found.length ? count : `No rule matches \u201c${query}\u201d.`);
  markListItem(rule && ruleList.firstChild);
  highlightPath(rule?.node ?? null);
}

function searchRuleId(id) {
  searchField.value = `#${id}`;
  searchRules();
}

// The list on the screen is paged and filtered, so printing has its own.
function renderRecord() {
  const list = document.getElementById("record-list");
  if (!list.firstChild) for (const rule of rules) list.append(createRuleItem(rule, "b"));
}

searchField.oninput = searchRules;
moreButton.onclick = () => {
  const shownCount = ruleList.children.length;
  appendMatches();
  ruleList.children[shownCount].firstChild.focus();
};
window.onbeforeprint = renderRecord;
matchMedia("print").onchange = renderRecord;
