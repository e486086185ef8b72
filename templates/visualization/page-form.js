// The form and its result. A search never changes them.

const form = document.getElementById("values");
const fields = model.features.map((_, column) => document.getElementById(`value-${column}`));
const usedColumns = [...fields.keys()].filter((c) => !fields[c].closest(".unused"));
let formNode = null; // the terminal node of the form's values

fields.forEach((field, column) => {
  const { suggestions } = model.features[column];
  if (!suggestions.length) return;
  const list = form.appendChild(document.createElement("datalist"));
  for (const category of suggestions) list.append(new Option("", category));
  field.setAttribute("list", (list.id = `suggestions-${column}`));
});

function describeValue(column, value) {
  const expected = model.features[column].kind === "date" ? "a date as YYYY-MM-DD" : "a number";
  return { [INVALID]: `needs ${expected}`, [UNSEEN]: "has a value that the model does not know" }[
    value
  ];
}

function predictForm() {
  const values = fields.map((field, column) => encodeValue(column, field.value));
  for (const column of usedColumns) {
    fields[column].setAttribute("aria-invalid", values[column] === INVALID);
    fields[column].nextElementSibling.textContent = describeValue(column, values[column]) ?? "";
  }
  const errors = usedColumns
    .filter((column) => values[column] === INVALID)
    .map((column) => `${model.featureNames[column]} ${describeValue(column, INVALID)}.`);
  const isEmpty = fields.every((field) => field.value.trim() === "");
  formNode = isEmpty || errors.length ? null : routeRow(values);

  const reason = [];
  if (errors.length) reason.push(createElement("p", "error", errors.join(" ")));
  else if (isEmpty) reason.push(createElement("p", "", "Enter values below to see a result."));
  else reason.push(...explainResult(rulesById.get(getRuleId(formNode)), values));
  const modelClass = formNode === null ? undefined : getClass(formNode);
  document.getElementById("prediction").textContent = modelClass?.outcome ?? "";
  document.getElementById("reason").replaceChildren(...reason);
  applyClassColor(document.getElementById("result"), modelClass);
}

function explainResult(rule, values) {
  const [sentence] = createRuleText(rule);
  const missing = getClauses(rule).filter((clause) => values[clause.column] === MISSING);
  const note = missing.length ? ` Taken as missing: ${missing.map((c) => c.name).join(", ")}.` : "";
  const summary = `Rule #${getRuleId(rule.node)}. ${model.details[rule.detailId]}${note}`;
  return [createElement("p", "detail", summary), sentence];
}

function updateForm() {
  predictForm();
  markListItem(null);
  if (/^\s*#/.test(searchField.value)) {
    searchField.value = "";
    searchRules();
  } else highlightPath(formNode);
}

function followHash() {
  if (/^#\d+$/.test(location.hash)) searchRuleId(location.hash.slice(1));
}

form.oninput = updateForm;
form.onreset = () => setTimeout(updateForm); // the fields are emptied after this event
form.onsubmit = (event) => event.preventDefault();
window.onhashchange = followHash;
predictForm();
searchRules();
followHash();
