// Times both classifiers on rows.csv. For each, prints the best seconds per row and the labels.
import { readFileSync } from "node:fs";
import { parseInput, predict } from "./ours.mjs";
import { score } from "./peer.mjs";

const [columns, ...rows] = readFileSync("rows.csv", "utf8").trim().split("\n").map((line) => line.split(","));
const inputs = rows.map((row) => parseInput(Object.fromEntries(columns.map((column, i) => [column, row[i]]))));
const arrays = rows.map((row) => Array.from(row, Number));
const labels = new Int32Array(rows.length);

function runOurs() {
  for (let row = 0; row < labels.length; row++) labels[row] = predict(inputs[row]);
}

function runPeer() {
  for (let row = 0; row < labels.length; row++) {
    const scores = score(arrays[row]);
    let best = 0;
    for (let i = 1; i < scores.length; i++) if (scores[i] > scores[best]) best = i;
    labels[row] = best;
  }
}

for (const runPass of [runOurs, runPeer]) {
  let best = Infinity;
  for (let pass = 0; pass < Number(process.argv[2]); pass++) {
    const start = performance.now();
    runPass();
    best = Math.min(best, performance.now() - start);
  }
  console.log(best / 1e3 / rows.length, labels.join(""));
}
