// A decision tree, written by tree2code. It needs ES2022 and no library.
//
// Predicts: play (5 leaves, depth 2, 14 training rows)
//
// tree2code: model=821b78e5934b6e51
// To change the rules, generate this file again: edits here are overwritten.

/** The values of "play". */
export type Label = "no" | "yes";

/** The categories of "outlook". */
export type Outlook = "overcast" | "rain" | "sunny";

/** The categories of "temperature". */
export type Temperature = "cool" | "hot" | "mild";

/** The categories of "humidity". */
export type Humidity = "high" | "normal";

/** The categories of "wind". */
export type Wind = "calm" | "windy";

/** Text that is none of a column's categories, as `parseInput` returns it. */
export type Unseen = string & { readonly isUnseen: true };

/** One row. An absent key, null and NaN are missing values. */
export type Input = {
  outlook?: Outlook | Unseen | null;
  temperature?: Temperature | Unseen | null;
  humidity?: Humidity | Unseen | null;
  wind?: Wind | Unseen | null;
};

/** Returns the tree's label for one row. */
export function predict(input: Input): Label {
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

/** Converts raw cell text, by column name. Throws a TypeError if a cell is absent or unreadable. */
export function parseInput(record: Readonly<Record<string, unknown>>): Input {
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

const spellingsOfOutlook = new Map<unknown, Outlook>([["overcast", "overcast"], ["rain", "rain"], ["sunny", "sunny"]]);

function asOutlook(value: unknown): Outlook | Unseen | null {
  const spellings = spellingsOfOutlook;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "outlook")));
}

const spellingsOfTemperature = new Map<unknown, Temperature>([["cool", "cool"], ["hot", "hot"], ["mild", "mild"]]);

function asTemperature(value: unknown): Temperature | Unseen | null {
  const spellings = spellingsOfTemperature;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "temperature")));
}

const spellingsOfHumidity = new Map<unknown, Humidity>([["high", "high"], ["normal", "normal"]]);

function asHumidity(value: unknown): Humidity | Unseen | null {
  const spellings = spellingsOfHumidity;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "humidity")));
}

const spellingsOfWind = new Map<unknown, Wind>([["calm", "calm"], ["windy", "windy"]]);

function asWind(value: unknown): Wind | Unseen | null {
  const spellings = spellingsOfWind;
  return spellings.get(value) ?? lookUp(spellings, foldCase(toText(value, "wind")));
}

function lookUp<T>(spellings: Map<unknown, T>, text: string): T | Unseen | null {
  return text === "" ? null : (spellings.get(text) ?? (text as Unseen));
}

/** Returns "" for a missing value. */
function toText(value: unknown, column: string, acceptsNumbers = false): string {
  if (typeof value === "string") return value;
  if (value === undefined || value === null || Number.isNaN(value)) return "";
  if (acceptsNumbers && typeof value === "boolean") return value ? "1" : "0";
  if (acceptsNumbers && ["number", "bigint"].includes(typeof value)) return String(value);
  throw new TypeError(`column "${column}" does not accept a value of type ${typeof value}`);
}

/** Only A to Z change, as in training. */
function foldCase(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}
