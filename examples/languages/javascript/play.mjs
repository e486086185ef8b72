// A decision tree, written by tree2code. It needs ES2022 and no library.
//
// Predicts: play (5 leaves, depth 2, 14 training rows)
//
// tree2code: model=821b78e5934b6e51
// To change the rules, generate this file again: edits here are overwritten.

/**
 * The values of "play".
 * @typedef {"no" | "yes"} Label
 */

/**
 * The categories of "outlook".
 * @typedef {"overcast" | "rain" | "sunny"} Outlook
 */

/**
 * The categories of "temperature".
 * @typedef {"cool" | "hot" | "mild"} Temperature
 */

/**
 * The categories of "humidity".
 * @typedef {"high" | "normal"} Humidity
 */

/**
 * The categories of "wind".
 * @typedef {"calm" | "windy"} Wind
 */

/**
 * Text that is none of a column's categories, as `parseInput` returns it.
 * @typedef {string & { readonly isUnseen: true }} Unseen
 */

/**
 * One row. An absent key, null and NaN are missing values.
 * @typedef {{
 *  outlook?: Outlook | Unseen | null;
 *  temperature?: Temperature | Unseen | null;
 *  humidity?: Humidity | Unseen | null;
 *  wind?: Wind | Unseen | null;
 *}} Input
 */

/**
 * Returns the tree's label for one row.
 * @param {Input} input
 * @returns {Label}
 */
export function predict(input) {
  switch (asOutlook(input.outlook)) {
    case "rain":
      if (asWind(input.wind) === "windy") {
        return "no"; // 2 rows
      } else { // calm or anything else
        return "yes"; // 3 rows
      }
    case "sunny":
      if (asHumidity(input.humidity) === "normal") {
        return "yes"; // 2 rows
      } else { // high or anything else
        return "no"; // 3 rows
      }
    default: // overcast or anything else
      return "yes"; // 4 rows
  }
}

/**
 * Converts raw cell text, by column name. Throws a TypeError if a cell is absent or unreadable.
 * @param {Readonly<Record<string, unknown>>} record
 * @returns {Input}
 */
export function parseInput(record) {
  for (const column of REQUIRED_COLUMNS) {
    if (!Object.hasOwn(record, column)) throw new TypeError(`column "${column}" is absent`);
  }
  return {
    outlook: asOutlook(record.outlook),
    temperature: asTemperature(record.temperature),
    humidity: asHumidity(record.humidity),
    wind: asWind(record.wind),
  };
}

const REQUIRED_COLUMNS = ["outlook", "humidity", "wind"];

const spellingsOfOutlook = new Map([["overcast", "overcast"], ["rain", "rain"], ["sunny", "sunny"]]);

function asOutlook(value) {
  const spellings = spellingsOfOutlook;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "outlook")));
}

const spellingsOfTemperature = new Map([["cool", "cool"], ["hot", "hot"], ["mild", "mild"]]);

function asTemperature(value) {
  const spellings = spellingsOfTemperature;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "temperature")));
}

const spellingsOfHumidity = new Map([["high", "high"], ["normal", "normal"]]);

function asHumidity(value) {
  const spellings = spellingsOfHumidity;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "humidity")));
}

const spellingsOfWind = new Map([["calm", "calm"], ["windy", "windy"]]);

function asWind(value) {
  const spellings = spellingsOfWind;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "wind")));
}

function lookUp(spellings, text) {
  return text === "" ? null : (spellings.get(text) ?? text);
}

/** Returns "" for a missing value. */
function toText(value, column, acceptsNumbers = false) {
  if (typeof value === "string") return value;
  if (value === undefined || value === null || Number.isNaN(value)) return "";
  if (acceptsNumbers && typeof value === "boolean") return value ? "1" : "0";
  if (acceptsNumbers && ["number", "bigint"].includes(typeof value)) return String(value);
  throw new TypeError(`column "${column}" does not accept a value of type ${typeof value}`);
}

/** Only A to Z change, as in training. */
function foldCase(text) {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
